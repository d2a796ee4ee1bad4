"""`wikirecs tune`"""

from pathlib import Path

from flows.cli.options import START, Config, Overwrite, StartOptions
from flows.cli.start import plan_of, show
from flows.runtime.destination import Destination
from flows.runtime.launch import launch
from flows.tuning import run_tuning
from wikirecs.errors import InputError


def command(
    config: Config = "",
    /,
    *,
    to: Path | None = None,
    force: Overwrite = False,
    options: StartOptions = START,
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
    file = to and Destination.of(to, "tune", plan.lake, plan.settings.changes(), force)
    result = launch(plan, run_tuning)
    if file:
        with file.writing() as draft:
            draft.write_text(result.record.notes["toml"], encoding="utf-8")
    return show(result, options)
