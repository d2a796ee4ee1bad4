"""`wikirecs compare`"""

from pathlib import Path
from textwrap import fill

from data_lake.outputs import Output
from flows.cli.options import RUN, RunOptions, Text
from flows.cli.terminal import columns, say, say_json
from flows.runtime.result import RunResult
from tasks.support.score_inputs import ScoreInputs
from wikirecs.errors import InputError, suggest
from wikirecs.report import text
from wikirecs.scoring import comparisons, wording
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Results, Row, select
from wikirecs.studies import ab_tests


def command(
    *runs: str, reference: Text = "", ab: Path | None = None, options: RunOptions = RUN
) -> None:
    """
    Parameters
    ----------
    runs
        Runs on one snapshot. By default the latest.
    reference
        The model to compare the others with.
    ab
        A table of A/B results: control, treatment, lift, and optionally run.
    """
    found = [RunResult.find(options.lake_path, run) for run in runs or [options.run]]
    if ab:
        _against_ab_tests(found[0], ab, options.json)
        return
    scored = _together({r.record.id: r.require_scores().inputs(r.lake) for r in found})
    names, score = [name for name, _ in scored.request.contenders], scored.request.score
    outcomes = Outcomes.pool([Outcomes.of(fold, score.average) for fold in scored.folds()])
    names = [name for name in names if name in outcomes.models() + outcomes.models("rating")]
    if len(names) < 2:
        raise InputError(
            f"There is only {names[0]} to compare. Name a second run, with other models."
        )
    base = comparisons.reference_among(names, reference or score.reference)
    rows = select(list(comparisons.compare(outcomes, score.length, base)), kind="reference")
    if not rows:
        raise InputError(
            f"{names[0]} and {names[1]} can't be compared: one makes lists, and the other predicts "
            "ratings. Name a second run, with other models."
        )
    if options.json:
        say_json({"runs": [run.record.id for run in found], "k": score.length, "comparisons": rows})
        return
    corrected = wording.count(len(rows), "comparison")
    say(f"On {scored.request.on} at {score.length}, corrected for {corrected}\n")
    header = [
        "Subset",
        "Metric",
        "Model",
        "Against",
        "Verdict",
        "Difference",
        "Interval",
        "Could show",
    ]
    say(columns([header] + [
        [
            row["subset"], wording.label(row["metric"]), row["model"], row["reference"],
            row["verdict"], wording.number(row["value"], "+"), wording.interval(row, "+"),
            wording.detectable(row),
        ]
        for row in rows
    ]))  # fmt: skip
    notes = [*wording.comparison_notes(rows)]
    notes += text.fault_sentences(
        {}, scored.request.exported_only, found[0].require_scores().facts.log.wiki
    )
    say("\n" + fill(" ".join(notes), text.WIDTH))


def _together(scored: dict[str, ScoreInputs]) -> ScoreInputs:
    """All the runs' contenders as one run's. A name that means two things gets its run's id."""
    (first_id, first), *_ = scored.items()
    contenders = []
    inputs: dict[str, Output] = {}
    versions: dict[str, list[str]] = {}
    for run, one in scored.items():
        same = [s.content for s in one.snapshots] == [s.content for s in first.snapshots]
        if not same or one.request.on != first.request.on:
            what = "splits" if same else "snapshots"
            raise InputError(
                f"Runs {first_id} and {run} were scored on different {what}, so a paired test "
                "would compare different queries. Score both on one: `wikirecs run --snapshot "
                f"{first.snapshots[0].version}`, with the same --test."
            )
        for (name, members), version in zip(
            one.request.contenders, one.request.model_versions, strict=True
        ):
            if version not in versions.setdefault(name, []):
                label = f"{name}@{run[-4:]}" if versions[name] else name
                contenders.append((label, [(f"{run} {model}", file) for model, file in members]))
                versions[name].append(version)
        inputs |= {f"{run} {role}": o for role, o in one.outputs.items() if o not in one.snapshots}
    k = min(one.request.score.length for one in scored.values())
    changes = {
        "contenders": contenders,
        "exported_only": any(one.request.exported_only for one in scored.values()),
        "score": first.request.score.model_copy(update={"k": k}),
    }
    snapshots = {str(fold): snapshot for fold, snapshot in enumerate(first.snapshots)}
    return ScoreInputs(first.request.model_copy(update=changes), snapshots | inputs)


def _against_ab_tests(default: RunResult, path: Path, as_json: bool) -> None:
    rows: list[Row] = []
    for test in ab_tests.read_tests(path):
        run = RunResult.find(default.lake.root, test.run) if test.run else default
        record, results = run.record, run.require_scores().results
        control, treatment = (
            _primary(results, m, record.id) for m in (test.control, test.treatment)
        )
        if not control:
            raise InputError(
                f"{test.control} scored 0 in run {record.id}, so no lift over it exists."
            )
        names = {"control": test.control, "treatment": test.treatment, "run": record.id}
        rows.append(names | {"offline": treatment / control - 1, "online": test.lift})
    found = ab_tests.agreement(*([row[side] for row in rows] for side in ("offline", "online")))
    if as_json:
        say_json({"tests": rows, "agreement": found})
        return
    body = [
        [r["control"], r["treatment"], f"{r['offline']:+.1%}", f"{r['online']:+.1%}"] for r in rows
    ]
    say(columns([["Control", "Treatment", "Offline nDCG lift", "Online lift"], *body]))
    tests = wording.count(found["tests"], "test")
    say(
        f"\nOffline got the direction right in {found['right']} of {tests} "
        f"(95% interval: {found['low']:.0%} to {found['high']:.0%})."
    )
    if fit := found["fit"]:
        say(
            f"Online lift ≈ {fit['slope']:.3g} × offline lift {fit['intercept']:+.2%} (slope "
            f"{fit['low']:.3g} to {fit['high']:.3g}, R² {fit['r2']:.2f})."
        )
    else:
        say("Fitting a relation between the lifts takes at least three tests that differ.")


def _primary(results: Results, model: str, run: str) -> float:
    if not (score := results.score(model, "all", PRIMARY["all"])):
        raise InputError(f"Run {run} did not score {model!r}. {suggest(model, results.models)}")
    return float(score["value"])
