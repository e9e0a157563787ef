"""Axes and marks for small SVG charts. Marks carry their own colours, because WeasyPrint does not style SVG."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from likeforlike.formats import clip, compact

WIDTH = 330  # fits a phone at full size, and half a page
FONT = 10.5
# The two periods differ in lightness and in shape as well as in hue.
INK, MUTED, GRID = "#1c2430", "#58616e", "#e2e5e9"
REFERENCE, CURRENT, ALERT = "#b9c0c9", "#10559a", "#c8500f"


@dataclass(frozen=True)
class Mark:
    tag: str
    attributes: dict[str, object]
    text: str = ""


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float
    ticks: tuple[float, ...] = ()

    @classmethod
    def over(cls, values: Iterable[float], start: float, end: float) -> "Scale":
        """A scale that holds the values, and ends on round ticks."""
        held = list(values)
        low, high = min(held), max(held)
        if high - low <= 1e-9 * max(abs(low), abs(high)):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        power = 10 ** math.floor(math.log10((high - low) / 4))
        step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= 4.6)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls(first * step, last * step, start, end, tuple(step * place for place in range(first, last + 1)))

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    @staticmethod
    def label(value: float) -> str:
        return compact(value, 5 if 1e-4 < abs(value) < 1e12 else 2)


def text_width(text: str) -> float:
    """Generous, since the reader's font is not known."""
    wide = sum(
        1.05
        if unicodedata.east_asian_width(letter) in "WF" or letter in "WMmw@%…"
        else 0.75
        if letter.isupper()
        else 0.6
        for letter in text
    )
    return FONT * wide


def fitted(text: str, width: float) -> str:
    length = min(len(text), 80)
    while length > 6 and text_width(clip(text, length)) > width:
        length -= 1
    return clip(text, max(length, 6))


@dataclass
class Chart:
    title: str
    height: int = 210
    note: str = ""
    width: int = WIDTH
    marks: list[Mark] = field(default_factory=list)
    _taken: list[tuple[float, float, float, float]] = field(default_factory=list)  # left, right, baseline, clearance

    def add(self, tag: str, text: str = "", **attributes: object) -> None:
        tidy = {
            name.replace("_", "-"): round(value, 1) if isinstance(value, float) else value
            for name, value in attributes.items()
        }
        self.marks.append(Mark(tag, tidy, text))

    def text(self, x: float, y: float, text: str, anchor: str = "middle", fill: str = MUTED, **more: object) -> None:
        self.add("text", text, x=x, y=y, text_anchor=anchor, fill=fill, font_size=FONT, **more)

    def line(self, points: Sequence[tuple[float, float]], stroke: str, width: float = 1, dashed: bool = False) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add(
            "polyline",
            points=path,
            fill="none",
            stroke=stroke,
            stroke_width=width,
            **{"stroke_dasharray": "4 3"} if dashed else {},
        )

    def box(self, left: float, top: float, right: float, bottom: float, fill: str) -> None:
        self.add(
            "rect", x=min(left, right), y=min(top, bottom), width=abs(right - left), height=abs(bottom - top), fill=fill
        )

    def dot(self, x: float, y: float, colour: str, hollow: bool = False) -> None:
        self._taken.append((x - 4, x + 4, y + 3, 10))
        self.add("circle", cx=x, cy=y, r=3, fill="#fff" if hollow else colour, stroke=colour, stroke_width=1.3)

    def name_point(self, x: float, y: float, name: str) -> None:
        """Label a point on whichever side is free, or not at all."""
        name = fitted(name, 120)
        width = text_width(name)
        for left, base in ((x + 6, y - 4), (x - 6 - width, y - 4), (x + 6, y + 11), (x - 6 - width, y + 11)):
            clear = all(
                abs(base - other) > room or left > end or left + width < start
                for start, end, other, room in self._taken
            )
            if clear and left > 58 and left + width < self.width and 28 < base < self.height - 38:
                self._taken.append((left, left + width, base, 13))
                self.add("rect", x=left, y=base - 9, width=width, height=12, fill="#fff", fill_opacity=0.75)
                self.text(left if left > x else left + width, base, name, "start" if left > x else "end", INK)
                return

    def y_axis(self, values: Iterable[float], title: str, label: Callable[[float], str] | None = None) -> Scale:
        scale = Scale.over(values, self.height - 36, 26)
        for tick in scale.ticks:
            self.line([(56, scale(tick)), (self.width - 14, scale(tick))], GRID)
            self.text(52, scale(tick) + 3.5, (label or scale.label)(tick), "end")
        self.text(1, 12, fitted(title, 150), "start")
        return scale

    def x_axis(
        self, values: Iterable[float], title: str, label: Callable[[float], str] | None = None, left: float = 62
    ) -> Scale:
        scale = Scale.over(values, left, self.width - 22)
        labels = [(label or scale.label)(tick) for tick in scale.ticks]
        crowded = max(map(text_width, labels)) > (scale.end - scale.start) / (len(labels) - 1) - 4
        for tick, text in list(zip(scale.ticks, labels, strict=True))[:: 1 + crowded]:
            self.text(scale(tick), self.height - 21, text)
        self.text((scale.start + scale.end) / 2, self.height - 5, fitted(title, scale.end - scale.start + 30))
        return scale

    def legend(self, *entries: tuple[str, str, str]) -> None:
        """Each entry is a name, a colour and a shape: box, dot, ring, line or dashes."""
        right = self.width - 2.0
        for name, colour, shape in reversed(entries):
            left = right - text_width(name)
            self.text(left, 12, name, "start")
            if shape == "box":
                self.box(left - 13, 4, left - 4, 13, colour)
            elif shape in ("dot", "ring"):
                self.dot(left - 8, 8.5, colour, shape == "ring")
            else:
                self.line([(left - 16, 8.5), (left - 4, 8.5)], colour, 1.8, shape == "dashes")
            right = left - 20
