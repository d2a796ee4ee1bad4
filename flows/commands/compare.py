"""`wikirecs compare`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import fill

from data_lake import runs
from data_lake.lake import Lake
from data_lake.outputs import Output
from flows import outcome
from flows.options import Which
from flows.terminal import columns, say, say_json
from tasks.score import Scored
from wikirecs import ab_tests
from wikirecs.errors import InputError, suggest
from wikirecs.report import text
from wikirecs.scoring import comparisons, wording
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Results, Row, select


def compare(ids: Sequence[str], reference: str, ab: Path | None, which: Which) -> None:
    lake = Lake.open(which.lake_path, create=False)
    records = [runs.find(lake, run) for run in ids or [which.run]]
    if ab:
        _against_ab_tests(lake, records[0], ab, which.json)
        return
    scored = _together({r.id: Scored.of(lake, outcome.scores_of(lake, r)) for r in records})
    names, score = [name for name, _ in scored.settings["contenders"]], scored.settings["score"]
    if len(names) < 2:
        raise InputError(
            f"There is only {names[0]} to compare. Name a second run, with other models."
        )
    outcomes = Outcomes.pool([Outcomes.of(fold, score["average"]) for fold in scored.folds()])
    base = comparisons.reference_among(names, reference or score["reference"])
    rows = select(list(comparisons.compare(outcomes, score["k"], base)), kind="reference")
    if not rows:
        raise InputError(
            f"{names[0]} and {names[1]} can't be compared: one makes lists, and the other predicts "
            "ratings. Name a second run, with other models."
        )
    if which.json:
        say_json({"runs": [record.id for record in records], "k": score["k"], "comparisons": rows})
        return
    corrected = wording.count(len(rows), "comparison")
    say(f"On {scored.settings['on']} at {score['k']}, corrected for {corrected}\n")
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
    notes += text.fault_sentences({}, scored.settings["exported_only"])
    say("\n" + fill(" ".join(notes), text.WIDTH))


def _together(scored: dict[str, Scored]) -> Scored:
    """All the runs' contenders as one run's. A name that means two things gets its run's id."""
    (first_id, first), *_ = scored.items()
    contenders = []
    inputs: dict[str, Output] = {}
    versions: dict[str, list[str]] = {}
    for run, one in scored.items():
        same = [s.content for s in one.snapshots] == [s.content for s in first.snapshots]
        if not same or one.settings["on"] != first.settings["on"]:
            what = "splits" if same else "snapshots"
            raise InputError(
                f"Runs {first_id} and {run} were scored on different {what}, so a paired test "
                "would compare different queries. Score both on one: `wikirecs run --snapshot "
                f"{first.snapshots[0].version}`, with the same --test."
            )
        for (name, members), version in zip(
            one.settings["contenders"], one.settings["model_versions"], strict=True
        ):
            if version not in versions.setdefault(name, []):
                label = f"{name}@{run[-4:]}" if versions[name] else name
                contenders.append((label, [(f"{run} {model}", file) for model, file in members]))
                versions[name].append(version)
        inputs |= {f"{run} {role}": o for role, o in one.inputs.items() if o not in one.snapshots}
    settings = {
        **first.settings,
        "contenders": contenders,
        "exported_only": any(one.settings["exported_only"] for one in scored.values()),
        "score": first.settings["score"]
        | {"k": min(s.settings["score"]["k"] for s in scored.values())},
    }
    snapshots = {str(fold): snapshot for fold, snapshot in enumerate(first.snapshots)}
    return replace(first, settings=settings, inputs=snapshots | inputs)


def _against_ab_tests(lake: Lake, default: runs.Record, path: Path, as_json: bool) -> None:
    rows: list[Row] = []
    for test in ab_tests.read_tests(path):
        record = runs.find(lake, test.run) if test.run else default
        results = Results.load(outcome.scores_of(lake, record).path)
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
