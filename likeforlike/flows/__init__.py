"""Prefect: the flows, their schedules and triggers, and the embedded server."""

import os

# Prefect reports usage unless it is told not to before it is imported.
os.environ.update(
    DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false", PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false"
)
