"""The names by which Prefect knows things."""

import hashlib
from pathlib import Path

REPORT_FLOW = "likeforlike-report"
RELEASE_FLOW = "likeforlike-release"
UPKEEP_FLOW = "likeforlike-upkeep"
RELEASE_EVENT = "likeforlike.model.released"
NO_VERSION = "(none)"  # stands in for an event's missing version, so that a run starts and says so
MAX_VERSION_LENGTH = 200


def resource(slug: str) -> str:
    return f"likeforlike.monitor.{slug}"


def upkeep_deployment(home: Path) -> str:
    """One for each home, because services with different homes can share a server."""
    return f"home-{hashlib.sha256(bytes(home)).hexdigest()[:8]}"
