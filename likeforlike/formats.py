"""Numbers and names as a reader wants to see them."""

import math
import re
from collections.abc import Sequence
from datetime import date, timedelta

ABSENT = "–"


def number(value: float | None, digits: int = 3) -> str:
    """Round to significant digits, without an exponent at everyday sizes."""
    if value is None:
        return ABSENT
    if abs(value) < 1e-12:
        return "0"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}".replace("-", "−")


def short(value: float, digits: int = 3) -> str:
    """As `number`, without trailing zeros: for thresholds and axes."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def compact(value: float, digits: int = 3) -> str:
    """As `short`, with thousands and up as k, m and bn: for where there is little room."""
    for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e4, "k")):
        if size <= abs(value) < 1e12:
            return short(value / (size if size > 1e4 else 1e3), digits) + suffix
    return short(value, digits)


def roughly(value: float) -> int:
    """A count to two significant digits."""
    return int(round(value, 2 - len(str(int(value)))))


def beside(value: float | None, scale: float | None, sign: bool = False) -> str:
    """Round to the decimals of `scale`, so that the figures of one sum line up."""
    if value is None:
        return ABSENT
    if scale and 1e-5 <= abs(scale) < 1e12 and abs(value) < 1e12:
        decimals = 2 - math.floor(math.log10(abs(scale)))
        value = round(value, decimals + (decimals < 0)) + 0.0
        text = f"{value:,.{max(decimals, 0)}f}".replace("-", "−")
    else:
        text = number(value)
    return f"+{text}" if sign and value > 0 else text


def percent(share: float | None) -> str:
    if share is None:
        return ABSENT
    if 0 < share < 0.001:
        return "<0.1%"
    exact = 0 < abs(share) < 0.0995 or 0.99 < share < 1
    return f"{share:,.{int(exact)}%}".replace("-", "−").replace(".0%", "%")


def count(value: float, noun: str = "") -> str:
    return f"{value:,.0f} {noun}{'' if value == 1 or not noun else 's'}".strip()


def day_text(day: int) -> str:
    """A day that is counted from the start of 1970, as its date."""
    return str(date(1970, 1, 1) + timedelta(int(day)))


def listing(items: Sequence[str], most: int = 4) -> str:
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def clip(text: str, length: int = 60) -> str:
    """Shorten a long name in the middle, where similar names differ least."""
    text = one_line(text)
    return text if len(text) <= length else f"{text[: length * 2 // 3]}…{text[-(length // 3 - 1) :]}"


def one_line(text: str) -> str:
    """Text that cannot break a header, move a terminal's cursor or reverse the words around it."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+", " ", text)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
