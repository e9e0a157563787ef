import os
from functools import partial

import logs
import pytest

os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test may see the developer's history, mail server or Prefect server."""
    monkeypatch.setenv("LIKEFORLIKE_HOME", str(tmp_path / "home"))
    for name in ("LIKEFORLIKE_SMTP_URL", "PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def diagnose(tmp_path):
    return partial(logs.diagnose, tmp_path)
