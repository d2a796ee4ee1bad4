"""The list of commands, and turning errors into messages and exit statuses."""

import errno
import gc
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import metadata

from cyclopts import App, CycloptsError

from flows.cli.stage import stage_command
from flows.runtime.commands import STAGE_SUMMARIES

# Each is the function `command` in the file of that name, which is imported only if it is used.
_COMMANDS = {
    "Evaluate": {
        "demo": "The whole job on a built-in simulated wiki.",
        "run": "From edits to a scored table and a report.",
        "audit": "Change the targets and the future, refit, and fail if a list moves.",
        "nightly": "The nightly run, now: fetch what is new, score test, and check for alarms.",
        "serve": "The Prefect UI, its deployments, and the nightly schedule.",
        "tune": "Search for the best settings of --models, on dev.",
    },
    "Use a run": {
        "compare": "Compare models on the same queries, across runs, or with A/B tests.",
        "export": "Write a table of a run, or a model to load.",
        "recommend": "Lists for one editor or for all, with scores and reasons.",
        "survey": "Write a blind side-by-side page for an editor to rate, or tally the answers.",
    },
}
_LAKE_COMMANDS = {
    "list": "Outputs, names and runs.",
    "show": "An output's manifest and its lineage back to the edits.",
    "verify": "Check every checksum, and say how to rebuild what is damaged.",
    "repair": "Rebuild a damaged or missing output, with the settings of the run that made it.",
    "remove": "Remove one bad output, and list what was built from it.",
    "gc": "Show what can be rebuilt exactly, and remove it if you agree.",
    "unname": "Free a snapshot's name. The snapshot stays until `gc` removes it.",
}


def _make_app() -> App:
    app = App(
        name="wikirecs",
        help="Tells you, quickly and trustworthily, whether a recommender is any good.",
        version=lambda: metadata.version("wikirecs"),
        help_format="plaintext",
        result_action="return_value",
        exit_on_error=False,
        print_error=False,
    )
    for group, commands in _COMMANDS.items():
        for order, (name, summary) in enumerate(commands.items()):
            app.command(
                f"flows.cli.{name}:command", name=name, help=summary, group=group, sort_key=order
            )
    for order, (name, summary) in enumerate(STAGE_SUMMARIES.items()):
        app.command(stage_command(name), name=name, help=summary, group="One stage", sort_key=order)
    lake = App(name="lake", help="Look at the lake, check it, and tidy it.", group="The lake")
    for order, (name, summary) in enumerate(_LAKE_COMMANDS.items()):
        lake.command(f"flows.cli.lake.{name}:command", name=name, help=summary, sort_key=order)
    app.command(lake)
    return app


app = _make_app()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    from data_lake.errors import LakeError
    from data_lake.lake import reading
    from flows.cli.terminal import only_results_on_stdout, say, show_progress
    from wikirecs.errors import InputError

    show_progress()
    try:
        words = sys.argv[1:] if arguments is None else arguments
        with (
            only_results_on_stdout() if _wants_json(words) else nullcontext(),
            reading() if words and words[0] in _COMMANDS["Use a run"] else nullcontext(),
        ):
            return int(app(arguments) or 0)
    except (InputError, LakeError, CycloptsError) as error:
        message, status = str(error), 2
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Nothing stored was lost. Free some space (try `wikirecs lake gc`), and run again."
        message, status = (f"The disk is full. {remedy}", 1) if full else (f"{error}.", 2)
    except MemoryError:
        message, status = "Out of memory. Nothing stored was lost. Free some, and run again.", 1
    except KeyboardInterrupt:
        message, status = "Stopped. The same command carries on from here.", 130
    say(f"Error: {message}", sys.stderr)
    return status


def _wants_json(arguments: Sequence[str] | None = None) -> bool:
    words = sys.argv[1:] if arguments is None else arguments
    return any(word.partition("=")[0] == "--json" for word in words)


def program() -> None:
    """The `wikirecs` executable."""
    from flows.cli.terminal import divert_stdout_descriptor

    # Importing makes a million lasting objects. Searching them for garbage, as they are made and
    # again on exit, would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    if _wants_json():
        divert_stdout_descriptor()
    status = main()
    if _wants_json():
        sys.stdout = sys.stderr  # For a model's threads and exit handlers.
    gc.freeze()
    sys.exit(status)
