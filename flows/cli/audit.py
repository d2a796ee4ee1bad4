"""`wikirecs audit`"""

from dataclasses import replace

from flows.cli.options import START, Config, StartOptions
from flows.cli.start import plan_of, start
from flows.pipeline import run_stages


def command(config: Config = "", /, *, options: StartOptions = START) -> int:
    options = replace(options, set=["audit=true", *(options.set or ())])
    return start(plan_of("audit", config, options), run_stages, options)
