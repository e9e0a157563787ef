"""Read a monitor file, and turn whatever is wrong with it into one line."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any, get_args

from charset_normalizer import from_bytes
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from likeforlike.errors import SettingsError, suggestion
from likeforlike.monitor import Monitor

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def encoding_of(start: bytes) -> str:
    """The encoding of a text file that starts with these bytes."""
    match = from_bytes(start, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    return match.encoding if match else "utf_8"


def load(path: str | Path) -> Monitor:
    path = Path(path).expanduser()
    try:
        text = path.read_text(encoding_of(path.read_bytes())).lstrip("\ufeff")
    except OSError as error:
        raise SettingsError(f"Cannot read the monitor file {path}: {error.strerror}.") from None
    except UnicodeError:
        raise SettingsError(f"{path} is not a text file. `likeforlike init` writes a monitor file for a log.") from None
    try:
        written = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.{_typing_hint(text, str(error))}") from None
    return validate(written, path.absolute().parent, f"{path}: ")


def validate(written: dict[str, Any], folder: Path, origin: str = "") -> Monitor:
    try:
        return Monitor.of(json.loads(json.dumps(written, default=str)), folder)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise SettingsError(origin + _explain(first)) from None


def _typing_hint(text: str, error: str) -> str:
    place = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text
    hints = {
        "[“”‘’]": 'Use straight quotes (") in place of curly ones.',
        "\u00a0": "Replace the no-break space with a plain one.",
        r'"[^"]*\\': "Put a path with backslashes in single quotes, or use forward slashes.",
        r"=\s*\d+,\d": "Write numbers with a decimal point.",
        r"=\s*\d+[/.]\d+[/.]\d": "Write dates like 2026-01-31.",
        r"=\s*(True|False|TRUE|FALSE)": "Write true and false in lower case.",
        r"=\s*\d*[A-Za-z%]": "Put text in quotes.",
    }
    return next((f" {hint}" for pattern, hint in hints.items() if re.search(pattern, line)), "")


def _explain(detail: ErrorDetails) -> str:
    keys = [str(key) for key in detail["loc"] if isinstance(key, str) and "[" not in key]
    place = ".".join(keys)
    if detail["type"] == "extra_forbidden":
        if len(keys) > 1 and keys[-1] in Monitor.model_fields:
            return f"unknown setting {place!r}. Move {keys[-1]} above the first [section]."
        return f"unknown setting {place!r}. {suggestion(keys[-1], _keys_of(keys[:-1]))}"
    if detail["type"] == "missing":
        return f"the setting {place!r} is missing."
    if detail["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", detail["ctx"]["expected"])
        return f"{place} cannot be {detail['input']!r}. {suggestion(str(detail['input']), choices)}"
    message = detail["msg"].removeprefix("Value error, ").replace("Input should", f"{detail['input']!r} should")
    return f"{place + ': ' if place else ''}{message}{'' if message[-1] in '.?' else '.'}"


def _keys_of(section: list[str]) -> list[str]:
    model: type[BaseModel] = Monitor
    for key in section:
        kind = model.model_fields[key].annotation
        model = next(part for part in (kind, *get_args(kind)) if isinstance(part, type) and issubclass(part, BaseModel))
    return [field.alias or name for name, field in model.model_fields.items()]
