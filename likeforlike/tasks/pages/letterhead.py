"""A team's name, logo and paper."""

import base64

from likeforlike.errors import SettingsError
from likeforlike.monitor import Monitor
from likeforlike.results import Letterhead

MAX_LOGO_BYTES = 200_000
LOGO_TYPES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg"}


def letterhead(monitor: Monitor) -> Letterhead:
    report = monitor.report
    return Letterhead(report.team, report.logo and _logo(monitor, report.logo), report.paper, report.unit)


def _logo(monitor: Monitor, path: str) -> str:
    try:
        with (monitor.folder / path).open("rb") as file:
            image = file.read(MAX_LOGO_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"report.logo: cannot read {path}: {error.strerror}.") from None
    kind = next((kind for start, kind in LOGO_TYPES.items() if image.startswith(start)), None)
    if kind is None or len(image) > MAX_LOGO_BYTES:
        raise SettingsError(f"report.logo must be a PNG or JPEG file of at most {MAX_LOGO_BYTES // 1000} KB.")
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
