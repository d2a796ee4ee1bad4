"""What runs, in which order, and when: Prefect flows, deployments and the command line."""

import os

# Prefect reports home unless it is told otherwise before it is imported.
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("DO_NOT_TRACK", "1")
# Our messages go to the run's page in the UI too.
os.environ.setdefault("PREFECT_LOGGING_EXTRA_LOGGERS", "wikirecs")
