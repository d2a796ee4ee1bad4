"""`wikirecs tune`"""

from pathlib import Path

from flows.cli.destination import check_destination
from flows.cli.options import START, Config, StartOptions
from flows.cli.start import plan_of, show
from flows.runtime.launch import launch
from flows.tuning import run_tuning
from wikirecs.errors import InputError


def command(
    config: Config = "", /, *, to: Path | None = None, options: StartOptions = START
) -> int:
    """
    Parameters
    ----------
    to
        Also write the winning settings to this TOML file.
    """
    plan = plan_of("tune", config, options)
    if options.test:
        raise InputError("Tuning uses dev alone, so that test stays unseen. Leave out --test.")
    if to:
        check_destination(to, plan.lake, plan.settings.changes())
    result = launch(plan, run_tuning)
    if to:
        to.write_text(result.record.notes["toml"], encoding="utf-8")
    return show(result, options)
