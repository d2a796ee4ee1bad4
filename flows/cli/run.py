"""`wikirecs run`"""

from flows.cli.options import START, Config, StartOptions
from flows.cli.start import plan_of, start
from flows.pipeline import run_stages


def command(config: Config = "", /, *, options: StartOptions = START) -> int:
    return start(plan_of("run", config, options), run_stages, options)
