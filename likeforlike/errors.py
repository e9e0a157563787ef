"""The errors that users see. Each message is one line that names the fix."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """Anything that likeforlike can explain."""

    exit_status = 2


class SettingsError(Error):
    """The monitor file, an argument or the environment is wrong."""


class Unwritable(SettingsError):
    """A folder cannot be written to."""

    @classmethod
    def of(cls, folder: object, cause: OSError, fix: str = "") -> "Unwritable":
        is_full = cause.errno in (errno.ENOSPC, errno.EDQUOT)
        error = cls(f"Cannot write to {folder}: {cause.strerror}. {'' if is_full else fix}".strip())
        error.exit_status = SystemFault.exit_status if is_full else cls.exit_status
        return error


class DataError(Error):
    """The log cannot be used as it stands. A message quotes its values with repr, so that email can drop them."""


class EmptyPeriod(DataError):
    """A period has no rows."""

    def __init__(self, message: str, period: str) -> None:
        super().__init__(message)
        self.period = period


class SystemFault(Error):
    """The input is fine, but something around it failed: a lock, a server, a library."""

    exit_status = 1


class Busy(SystemFault):
    """Another process is writing to the source, which will pass."""


def suggestion(wrong: str, names: Iterable[str]) -> str:
    """A sentence that offers the nearest right name, or lists some."""
    known = {name.casefold(): name for name in names}
    if nearest := get_close_matches(wrong.casefold(), known, n=1):
        return f"Did you mean {known[nearest[0]]!r}?"
    listed = ", ".join(repr(name[:40]) for name in list(known.values())[:16])
    return f"Choose from {listed}{' and others' if len(known) > 16 else ''}." if known else "There are none."
