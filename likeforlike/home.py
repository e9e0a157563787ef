"""Where reports, history and the embedded server's files live."""

import os
from pathlib import Path


def home() -> Path:
    return Path(os.environ.get("LIKEFORLIKE_HOME") or "~/.likeforlike").expanduser().absolute()
