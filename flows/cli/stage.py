"""The stage commands, from `wikirecs crawl` to `wikirecs report`: the pipeline up to one stage."""

from collections.abc import Callable
from typing import Annotated

from cyclopts import Parameter

from flows.cli.options import START, Config, StartOptions, Switch

Force = Annotated[
    Switch, Parameter(help="Recompute the stage, and say whether the result matched.")
]


def stage_command(stage: str) -> Callable[..., int]:
    """The command for one stage."""

    def command(
        config: Config = "", /, *, force: Force = False, options: StartOptions = START
    ) -> int:
        # Only now, since `--help` imports this file.
        from flows.cli.start import plan_of, start
        from flows.pipeline import run_stages

        return start(plan_of(stage, config, options, force), run_stages, options)

    return command
