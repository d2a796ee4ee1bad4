import os
import tempfile

# Before Prefect is imported: no telemetry, no user profile, and no stray temporary server.
os.environ.pop("PREFECT_API_URL", None)
os.environ.pop("WIKIRECS_LAKE", None)
_prefect_home = tempfile.TemporaryDirectory()
os.environ.update(PREFECT_HOME=_prefect_home.name, PREFECT_SERVER_EPHEMERAL_ENABLED="false")

import flows  # noqa: E402, F401  (turns telemetry off)
