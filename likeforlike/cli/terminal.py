"""What the commands share: reading their options, and showing progress and verdicts."""

import sys
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import ParamSpec, TypeVar

from likeforlike.errors import SettingsError, suggestion
from likeforlike.formats import one_line
from likeforlike.monitor import VERDICTS, as_moment

P = ParamSpec("P")
R = TypeVar("R")
PATIENCE_SECONDS = 20
FAIL_ON_STATUS = 3


def say(text: object = "") -> None:
    print(one_line(str(text)))


class Progress:
    """Names each step on a terminal. In a log file it speaks only once a run has proved long."""

    def __init__(self) -> None:
        self.started = time.monotonic()

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        def announced(*args: P.args, **kwargs: P.kwargs) -> R:
            elapsed, live = time.monotonic() - self.started, sys.stderr.isatty()
            if live or elapsed > PATIENCE_SECONDS:
                print(f"{elapsed:5.0f} s  {function.__name__}", end="" if live else "\n", file=sys.stderr, flush=True)
            try:
                return function(*args, **kwargs)
            finally:
                print("\r\x1b[K" * live, end="", file=sys.stderr, flush=True)

        return announced


def moment(option: str, text: str | None) -> datetime | None:
    try:
        return None if text is None else as_moment(text)
    except ValueError as error:
        raise SettingsError(f"{option}: {error}.") from None


def words(text: str) -> list[str]:
    return [word.strip().lower() for word in text.split(",") if word.strip()]


def failing_verdicts(text: str) -> list[str]:
    for verdict in words(text):
        if verdict not in VERDICTS:
            raise SettingsError(f"--fail-on: {verdict!r} is not a verdict. {suggestion(verdict, VERDICTS)}")
    return words(text)


def status_for(verdict: str, direction: str | None, fail_on: list[str]) -> int:
    return FAIL_ON_STATUS if verdict in fail_on and direction != "better" else 0


def show(name: str, verdict: str, direction: str | None, lines: Iterable[str], paths: Iterable[Path]) -> None:
    say(f"{name}: {verdict}{f' ({direction})' if direction else ''}")
    for line in (*lines, *paths):
        say(f"  {line}")
