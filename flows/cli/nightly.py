"""`wikirecs nightly`"""

from flows.cli.options import START, Config, StartOptions
from flows.cli.start import plan_of, start
from flows.nightly import as_nightly, run_night


def command(config: Config = "", /, *, options: StartOptions = START) -> int:
    return start(as_nightly(plan_of("nightly", config, options)), run_night, options)
