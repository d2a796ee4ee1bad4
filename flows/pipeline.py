"""The stage graph.

crawl | import → clean → split → fit → rank → score → report
"""

from collections.abc import Mapping, Sequence
from typing import Any

from data_lake import runs
from data_lake.lake import Built
from flows.run import Pending, Run
from tasks.audit import audit
from tasks.clean import clean
from tasks.crawl import crawl
from tasks.fit import can_save, fit
from tasks.import_files import import_files
from tasks.lists import lists
from tasks.rank import Request, rank
from tasks.recrawl import recrawl
from tasks.report import report
from tasks.reuse import reuse
from tasks.score import score
from tasks.simulate import simulate
from tasks.source import SOURCE_STAGES, Source
from tasks.split import split
from wikirecs.errors import InputError
from wikirecs.lineup import Lineup
from wikirecs.outside_lists import require_one_fold
from wikirecs.scoring.comparisons import reference_among
from wikirecs.scoring.results import Row
from wikirecs.settings import Settings


def pipeline(run: Run) -> None:
    """Every stage, or every stage up to the one that the job names."""
    snapshots = freeze(run)
    if run.job.reaches("fit"):
        lineup = lineup_for(run, snapshots)
        ranked = fit_and_rank(run, snapshots, lineup)
        if run.job.reaches("score"):
            scores = score_lists(run, snapshots, lineup, ranked)
            if run.job.reaches("report"):
                write_report(run, scores, audit_all(run, snapshots, lineup))


def freeze(run: Run) -> list[Built]:
    """The snapshot of each fold, unless the job stops before that."""
    job, settings = run.job, run.job.experiment
    if settings.snapshot:
        keys = runs.resolve(run.lake, settings.snapshot, "split")
        snapshots = run.result(run.submit(reuse, keys))
        _require_as_made(settings.clean, "clean", snapshots[0].output.facts["log"])
        _require_as_made(settings.split, "split", snapshots[0].output.manifest.settings)
    elif job.reaches("fit") and (kept := _kept(run, "split", also=("clean", "split"))):
        assert job.base
        earlier = [step for step in job.base.stages if step["stage"] in (*SOURCE_STAGES, "clean")]
        run.record.stages += [
            step | {"cached": True, "seconds": 0, "reason": ""} for step in earlier
        ]
        snapshots = run.result(run.submit(reuse, kept))
    elif (visits := _visits(run)) and job.reaches("split"):
        folds = [
            run.submit(split, visits, settings.split, fold, job.forces("split"), spread=True)
            for fold in range(settings.split.n_folds)
        ]
        snapshots = [run.result(fold) for fold in folds]
    else:
        return []
    if settings.name:
        runs.give_name(run.lake, settings.name, [snapshot.output for snapshot in snapshots])
    return list(snapshots)


def _visits(run: Run) -> Pending:
    job, settings = run.job, run.job.experiment
    named = [key for version in settings.inputs for key in runs.resolve(run.lake, version)]
    stages = {key.partition("/")[0] for key in named}
    if stages == {"clean"} and len(named) == 1:
        (visits,) = run.result(run.submit(reuse, named))
        _require_as_made(settings.clean, "clean", visits.output.facts)
        ties = {"ties": visits.output.facts.get("ties", "file")}
        _require_as_made(settings.split, "split", {"split": settings.split.model_dump() | ties})
        return visits
    if not stages <= set(SOURCE_STAGES):
        raise InputError("--input takes versions of imports, of a crawl, or one version of visits.")
    stored = named or _kept(run, *SOURCE_STAGES)
    source = run.submit(Source.stored, stored) if stored else _edits(run)
    if not job.reaches("clean"):
        return None
    return run.result(
        run.submit(clean, source, settings.clean, settings.split.ties, job.forces("clean"))
    )


def _edits(run: Run) -> Pending:
    job, settings, force = run.job, run.job.experiment, run.job.forces("crawl")
    if not settings.is_live:
        return run.submit(simulate, settings.simulator, force)
    base = ()
    if settings.source.given:
        imported = run.submit(import_files, settings.source, settings.crawl.contact, force)
        if not settings.crawl.wiki:
            return imported
        base = run.result(imported).parts
    task = recrawl if force else crawl
    cap, keep = settings.clean.max_visits, settings.clean.keep_editors
    return run.submit(task, settings.crawl, cap, job.refresh, base, keep)


def _require_as_made(asked: Settings, table: str, made: Mapping[str, Any]) -> None:
    """A stored starting point can't follow other settings, and must not seem to."""
    for name in sorted(asked.model_fields_set):
        if getattr(asked, name) != (then := made[table].get(name)):
            raise InputError(
                f"What this run starts from was made with {table}.{name} = {then!r}. Leave that "
                "setting out, or start from the edits with --edits or --wiki."
            )


def _kept(run: Run, *stages: str, also: tuple[str, ...] = ()) -> list[str]:
    """The base run's outputs, if they still apply and all are sound."""
    keys = run.job.kept(*stages, also=also)
    outputs = [run.lake.get(key) for key in keys]
    # A crawl only selects from its inputs, which hold the edits.
    crawls = [output for output in outputs if output and output.manifest.stage == "crawl"]
    outputs += [run.lake.get(part["key"]) for c in crawls for part in c.manifest.inputs.values()]
    return keys if all(outputs) else []


def lineup_for(run: Run, snapshots: Sequence[Built]) -> Lineup:
    settings = run.job.experiment
    lineup = settings.lineup(snapshots[0].output.facts["ordered"])
    if settings.lists:
        require_one_fold(len(snapshots))
    else:
        reference_among(list(lineup.contenders), settings.score.reference)
    return lineup


def fit_and_rank(run: Run, snapshots: Sequence[Built], lineup: Lineup) -> dict[str, Pending]:
    settings, force, ranked = run.job.experiment, run.job.forces("fit"), {}
    for fold, snapshot in enumerate(snapshots):
        for name, model in lineup.models.items():
            stored, shards = None, 1
            if can_save(model):
                stored = run.submit(
                    fit, snapshot, settings.on, model, force, label=name, spread=True
                )
                shards = settings.cluster.shards if settings.cluster.address else 1
            for shard in range(shards):
                request = Request(
                    settings.on, settings.score.k, lineup.variants(name), shard, shards
                )
                ranked[f"{name}/{fold}/{shard}"] = run.submit(
                    rank, snapshot, model, stored, request, force, label=name, spread=True
                )
    return ranked


def score_lists(
    run: Run, snapshots: Sequence[Built], lineup: Lineup, ranked: dict[str, Pending]
) -> Pending:
    settings, force = run.job.experiment, run.job.forces("score")
    outside = [
        run.submit(lists, snapshots[0], settings.on, settings.score.k, file)
        for file in settings.lists
    ]
    return run.submit(score, snapshots, settings.on, lineup, ranked, outside, settings.score, force)


def audit_all(run: Run, snapshots: Sequence[Built], lineup: Lineup) -> list[Pending]:
    """Every fold's split, and each model on the first fold."""
    settings = run.job.experiment
    if not settings.audit:
        return []
    asked = settings.on, settings.score.k
    return [run.submit(audit, snapshot, *asked, spread=True) for snapshot in snapshots] + [
        run.submit(
            audit, snapshots[0], *asked, model, lineup.variants(name), label=name, spread=True
        )
        for name, model in lineup.models.items()
    ]


def write_report(run: Run, scores: Pending, audits: Sequence[Pending]) -> None:
    base = run.job.base if run.job.kind == "report" else None
    alarm = run.record.error or (base.error if base and base.notes else "")
    findings = (row for done in audits for row in run.result(done).output.facts["findings"])
    if leaky := dict.fromkeys(row["subject"] for row in findings if row["faults"]):
        run.record.error = f"{run.record.error} The audit failed for {', '.join(leaky)}.".strip()
    run.submit(
        report, scores, audits, _nights(run), alarm, run.job.experiment, run.job.forces("report")
    )


def earlier_nights(run: Run) -> list[runs.Record]:
    """The nightly runs that scored the same source in the same way, oldest first."""
    series = run.job.experiment.series
    return [record for record in runs.history(run.lake) if record.notes.get("series") == series]


def _nights(run: Run) -> list[Row]:
    """The scores of each night so far. A night that ran twice counts once."""
    notes = [
        record.notes for record in [*earlier_nights(run), run.record] if "series" in record.notes
    ]
    by_night = {note["reading"]["end"]: note["headline"] for note in notes}
    return [row | {"night": night} for night, rows in sorted(by_night.items()) for row in rows]
