"""The command line. Each command imports its own code, so that `--help` is quick."""

import errno
import gc
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter

from flows.options import STAGE_SUMMARIES, Options, Switch, Text, Where, Which

app = App(
    name="wikirecs",
    help="Tells you, quickly and trustworthily, whether a recommender is any good.",
    help_format="plaintext",
    result_action="return_value",
    exit_on_error=False,
    print_error=False,
)
lake = App(name="lake", help="Look at the lake, check it, and tidy it.", group="The lake")
app.command(lake)

Config = Annotated[
    Text, Parameter(help="A TOML file, or a preset: quick, study, movielens, tgbl-wiki.")
]
Force = Annotated[
    Switch, Parameter(help="Recompute the stage, and say whether the result matched.")
]
_OPTIONS, _WHICH, _WHERE = Options(), Which(), Where()
_EVALUATE, _USE = "Evaluate", "Use a run"


@app.command(group=_EVALUATE, sort_key=0)
def demo(*, where: Where = _WHERE) -> int:
    """The whole job on a built-in simulated wiki."""
    from flows.commands.running import start

    return start("demo", "", Options(lake=where.lake, json=where.json), simulate=True)


@app.command(group=_EVALUATE, sort_key=1)
def run(config: Config = "", /, *, options: Options = _OPTIONS) -> int:
    """From edits to a scored table and a report."""
    from flows.commands.running import start

    return start("run", config, options)


@app.command(group=_EVALUATE)
def audit(config: Config = "", /, *, options: Options = _OPTIONS) -> int:
    """Change the targets and the future, refit, and fail if a list moves."""
    from flows.commands.running import start

    return start("audit", config, options, audit=True)


@app.command(group=_EVALUATE)
def tune(config: Config = "", /, *, to: Path | None = None, options: Options = _OPTIONS) -> int:
    """Search for the best settings of --models, on dev.

    Parameters
    ----------
    to
        Also write the winning settings to this TOML file.
    """
    from flows.commands.running import start

    return start("tune", config, options, to=to)


@app.command(group=_EVALUATE)
def nightly(config: Config = "", /, *, options: Options = _OPTIONS) -> int:
    """The nightly run, now: fetch what is new, score test, and keep watch."""
    from flows.commands.running import start

    return start("nightly", config, options)


@app.command(group=_EVALUATE)
def serve(config: Config = "", /, *, port: int = 4200, options: Options = _OPTIONS) -> None:
    """The Prefect UI, its deployments, and the nightly schedule.

    Parameters
    ----------
    port
        The port on 127.0.0.1, unless PREFECT_API_URL names a server to join.
    """
    from flows.serving import serve

    serve(config, options, port)


def _add_stage(order: int, name: str, summary: str) -> None:
    def stage(config: Config = "", /, *, force: Force = False, options: Options = _OPTIONS) -> int:
        from flows.commands.running import start

        return start(name, config, options, force)

    app.command(stage, name=name, help=summary, group="One stage", sort_key=order)


for _order, _stage in enumerate(STAGE_SUMMARIES.items()):
    _add_stage(_order, *_stage)


@app.command(group=_USE)
def recommend(
    editor: str,
    /,
    *,
    models: Text = "",
    k: int = 20,
    wiki: Text = "",
    contact: Text = "",
    which: Which = _WHICH,
) -> None:
    """A list for one editor, with links and reasons.

    Parameters
    ----------
    editor
        Their name.
    models
        Models to show side by side, with commas between. By default the ranker.
    k
        The length of the list.
    wiki
        Read their latest edits from this wiki.
    contact
        Your email address, which the wiki asks for.
    """
    from flows.commands.recommend import recommend

    recommend(editor, models, k, wiki, contact, which)


@app.command(group=_USE)
def export(
    what: Literal[
        "edits",
        "removed",
        "visits",
        "queries",
        "lists",
        "scores",
        "train",
        "questions",
        "histories",
    ],
    /,
    *,
    to: Path,
    which: Which = _WHICH,
) -> None:
    """Write a table of a run.

    Parameters
    ----------
    what
        removed gives the accounts that cleaning removed, with the reason.
        train, questions and histories hold no answer: they are for making lists elsewhere.
    to
        A .csv or .parquet file.
    """
    from flows.commands.export import export

    export(what, to, which)


@app.command(group=_USE)
def compare(
    *runs: str, reference: Text = "", ab: Path | None = None, which: Which = _WHICH
) -> None:
    """Compare models on the same queries, across runs, or with A/B tests.

    Parameters
    ----------
    runs
        Runs on one snapshot. By default the latest.
    reference
        The model to compare the others with.
    ab
        A table of A/B results: control, treatment, lift, and optionally run.
    """
    from flows.commands.compare import compare

    compare(runs, reference, ab, which)


@app.command(group=_USE)
def survey(
    editor: Text = "",
    /,
    *,
    to: Path | None = None,
    models: Text = "",
    tally: Annotated[list[Path] | None, Parameter(consume_multiple=True, negative=())] = None,
    which: Which = _WHICH,
) -> None:
    """Write a blind side-by-side page for an editor to rate, or tally the answers.

    Parameters
    ----------
    editor
        Their name.
    to
        The HTML file to write. By default survey.html.
    models
        The models to show, with commas between. By default those of the run.
    tally
        Files of answers that came back.
    """
    from flows.commands import survey

    if tally:
        survey.tally(tally, which)
    else:
        survey.write(editor, models, to or Path("survey.html"), which)


@lake.command(name="list")
def list_(*, where: Where = _WHERE) -> None:
    """Outputs, names and runs."""
    from flows.commands.lake import list_all

    list_all(where)


@lake.command
def show(version: Text = "", /, *, which: Which = _WHICH) -> None:
    """An output's manifest and its lineage back to the edits.

    Parameters
    ----------
    version
        A version, a snapshot's name or a run. By default the latest run's last output.
    """
    from flows.commands.lake import show

    show(version, which)


@lake.command
def verify(*, where: Where = _WHERE) -> int:
    """Check every checksum, and say how to rebuild what is damaged."""
    from flows.commands.lake import verify

    return verify(where)


@lake.command
def repair(version: str, /, *, where: Where = _WHERE) -> int:
    """Rebuild a damaged or missing output, with the settings of the run that made it."""
    from flows.commands.lake import repair

    return repair(version, where)


@lake.command
def remove(
    version: str, /, *, downstream: Switch = False, yes: Switch = False, where: Where = _WHERE
) -> None:
    """Remove one bad output, and list what was built from it.

    Parameters
    ----------
    downstream
        Also remove what was built from it.
    yes
        Don't ask about edits, snapshots and lists that may not be possible to rebuild.
    """
    from flows.commands.lake import remove

    remove(version, downstream, yes, where)


@lake.command(name="gc")
def collect(*, yes: Switch = False, stale: Switch = False, where: Where = _WHERE) -> None:
    """Show what can be rebuilt exactly, and remove it if you agree.

    Parameters
    ----------
    yes
        Don't ask.
    stale
        Also remove visits, models, lists and reports that older code made.
    """
    from flows.commands.lake import collect

    collect(yes, stale, where)


@lake.command
def unname(name: str, /, *, where: Where = _WHERE) -> None:
    """Free a snapshot's name. The snapshot stays until `gc` removes it."""
    from flows.commands.lake import unname

    unname(name, where)


def main(arguments: Sequence[str] | None = None) -> int:
    from data_lake.errors import LakeError
    from flows.terminal import only_results_on_stdout, say, show_progress
    from wikirecs.errors import InputError

    show_progress()
    try:
        with only_results_on_stdout() if _wants_json(arguments) else nullcontext():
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
    from flows.terminal import divert_stdout_descriptor

    # Importing makes a million lasting objects. Searching them for garbage, as they are made and
    # again on exit, would take a fifth of a short run.
    gc.set_threshold(100_000)
    if _wants_json():
        divert_stdout_descriptor()
    status = main()
    if _wants_json():
        sys.stdout = sys.stderr  # For a model's threads and exit handlers.
    gc.freeze()
    sys.exit(status)
