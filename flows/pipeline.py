"""The pipeline flow, and the stage graph that every run follows.

crawl | import → clean ────→ split → fit → rank → score → report
               ↘ catalogue ↗       ↘ publish
"""

from collections.abc import Mapping, Sequence

from data_lake import runs
from flows.publishing import check_folder, run_publish
from flows.runtime.flow import DEFAULTS, LakeFolder, Refresh, flow, run_flow
from flows.runtime.nights import earlier_nights, nightly_scores
from flows.runtime.plan import plan_for
from flows.runtime.result import RunResult
from flows.runtime.run import Run
from pipeline_config.experiment import Experiment
from tasks.audit import Audit, audit_model, audit_split
from tasks.catalogue import StoredCatalogue, catalogue
from tasks.clean import CleanedLog, clean
from tasks.crawl import crawl
from tasks.fit import fit
from tasks.import_files import import_files
from tasks.lists import import_lists
from tasks.rank import ListRequest, RankedLists, rank
from tasks.report import report
from tasks.reuse import reuse_edits, reuse_snapshots, reuse_visits
from tasks.score import Scores, Shard, score
from tasks.simulate import simulate
from tasks.split import StoredSnapshot, split
from tasks.support.source import Source
from tasks.support.task import Future
from tasks.texts import Texts, fetch_texts
from wikirecs.errors import NO_CATALOGUE, InputError
from wikirecs.evaluation.models import ModelSet
from wikirecs.evaluation.outside_lists import require_one_fold
from wikirecs.scoring.comparisons import reference_among


@flow(name="wikirecs-run")
def pipeline(
    settings: Experiment = DEFAULTS, refresh: Refresh = False, lake: LakeFolder = ""
) -> RunResult:
    """From edits to a scored table and a report."""
    command = "demo" if settings.is_simulated else "run"
    return run_flow(plan_for(command, settings, lake, refresh=refresh), run_stages)


def run_stages(run: Run) -> None:
    """Every stage, up to the last that the plan names."""
    reaches = run.plan.reaches
    if not reaches("split"):
        source = get_edits(run)
        if reaches("clean"):
            get_visits(run, source)
        elif not reaches("catalogue"):
            get_texts(run, source)
        elif not get_catalogue(run, source):
            raise InputError(NO_CATALOGUE)
        return
    if reaches("publish"):
        check_folder(run.plan.lake, run.plan.settings)
        named = [] if "models" in run.plan.inherited else run.plan.settings.models
        run_publish(run, get_snapshots(run)[-1], named, run.plan.base)
        return
    snapshots = get_snapshots(run)
    if not reaches("fit"):
        return
    models = choose_models(run, snapshots)
    ranked = make_lists(run, snapshots, models)
    if not reaches("score"):
        return
    scores = score_lists(run, snapshots, models, ranked)
    if reaches("report"):
        write_report(run, scores, audit_all(run, snapshots, models))


def get_edits(run: Run) -> Source:
    """Stored edits, or else those of the files, the wiki or the simulator."""
    lake, settings, start = run.lake, run.plan.settings, run.plan.start
    if start.visits:  # Their edits are needed only if a catalogue comes from them.
        return (reuse_edits(lake, start.edits, False) if start.edits else None) or Source(())
    if start.edits and (stored := reuse_edits(lake, start.edits, start.required)):
        return stored
    if not settings.is_live:
        return simulate(lake, settings.simulator, settings.catalogue.use)
    files = Source(())
    if settings.source.given:
        files = import_files(lake, settings.source, settings.crawl.contact, settings.catalogue.use)
    if not settings.crawl.wiki:
        return files
    cap, keep = settings.clean.max_visits, settings.clean.keep_editors
    texts = settings.catalogue.n_texts
    return crawl(lake, settings.crawl, cap, run.plan.refresh, files.parts, keep, texts=texts)


def get_texts(run: Run, source: Source) -> Texts:
    """The texts of a crawl's latest revisions, if any are wanted."""
    settings = run.plan.settings
    if not (source.crawl and settings.catalogue.n_texts):
        return Texts()
    return fetch_texts(run.lake, source, settings.crawl, settings.catalogue.n_texts)


def get_catalogue(run: Run, source: Source) -> StoredCatalogue | None:
    """The catalogue, if the source or the settings give one."""
    settings, texts = run.plan.settings.catalogue, get_texts(run, source)
    if not (settings.use and (settings.pages or source.with_versions or texts.parts)):
        return None
    return catalogue(run.lake, source, texts, settings, run.plan.settings.source.ignore_items)


def get_visits(run: Run, source: Source) -> CleanedLog:
    """Stored visits, or else the cleaned edits."""
    settings = run.plan.settings
    if run.plan.start.visits:
        return reuse_visits(run.lake, run.plan.start.visits)
    return clean(run.lake, source, settings.clean, settings.split.ties)


def get_snapshots(run: Run) -> list[StoredSnapshot]:
    """Each fold's stored snapshot, or else a new split of the visits."""
    lake, settings, start = run.lake, run.plan.settings, run.plan.start
    snapshots = reuse_snapshots(lake, start.snapshots, start.required) if start.snapshots else None
    if snapshots:
        # The record also lists what they were made from, so that `export` can find it.
        run.record.stages[:0] = start.earlier_steps
    else:
        source, folds = get_edits(run), range(settings.split.n_folds)
        pages, visits = get_catalogue(run, source), get_visits(run, source)
        futures = [split.submit(lake, visits, pages, settings.split, fold) for fold in folds]
        snapshots = [future.result() for future in futures]
    if settings.name:
        runs.give_name(lake, settings.name, [snapshot.output for snapshot in snapshots])
    return snapshots


def choose_models(run: Run, snapshots: Sequence[StoredSnapshot]) -> ModelSet:
    """The models to fit. What would fail at scoring is refused now."""
    settings = run.plan.settings
    models = settings.model_set(snapshots[0].facts.ordered)
    if settings.lists:
        require_one_fold(len(snapshots))
    else:
        reference_among(list(models.contenders), settings.score.reference)
    return models.with_seeds(settings.seeds)


def make_lists(
    run: Run, snapshots: Sequence[StoredSnapshot], models: ModelSet
) -> dict[Shard, Future[RankedLists]]:
    """Fit each model on each fold, and rank. A cluster divides a saved model's queries."""
    lake, settings, ranked = run.lake, run.plan.settings, {}
    for fold, snapshot in enumerate(snapshots):
        for name, model in models.models.items():
            fitted, shards = None, 1
            if model.can_save():
                fitted = fit.labelled(name).submit(lake, snapshot, settings.on, model).as_input
                shards = settings.cluster.shards if settings.cluster.address else 1
            for shard in range(shards):
                variants = models.variants(name)
                request = ListRequest(settings.on, settings.score.length, variants, shard, shards)
                lists = rank.labelled(name).submit(lake, snapshot, model, fitted, request)
                ranked[Shard(name, fold, shard)] = lists
    return ranked


def score_lists(
    run: Run,
    snapshots: Sequence[StoredSnapshot],
    models: ModelSet,
    ranked: Mapping[Shard, Future[RankedLists]],
) -> Scores:
    """Score the models' lists, and those from any files."""
    lake, settings = run.lake, run.plan.settings
    files = [
        import_lists(lake, snapshots[0], settings.on, settings.score.length, f)
        for f in settings.lists
    ]
    lists = {shard: future.as_input for shard, future in ranked.items()}
    return score(lake, snapshots, settings.on, models, lists, files, settings.score)


def audit_all(run: Run, snapshots: Sequence[StoredSnapshot], models: ModelSet) -> list[Audit]:
    """If asked, audit every fold's split, and each model on the first fold."""
    lake, settings = run.lake, run.plan.settings
    if not settings.audit:
        return []
    futures = [audit_split.submit(lake, snapshot, settings.on) for snapshot in snapshots]
    for name, model in models.models.items():
        k, variants = settings.score.length, models.variants(name)
        audit = audit_model.labelled(name)
        futures.append(audit.submit(lake, snapshots[0], settings.on, k, model, variants))
    return [future.result() for future in futures]


def write_report(run: Run, scores: Scores, audits: Sequence[Audit]) -> None:
    """Write the report. A failed audit fails the run, once the report is written."""
    settings, alarm = run.plan.settings, run.record.error or run.plan.alarm
    findings = (row for audit in audits for row in audit.facts.findings)
    if leaky := dict.fromkeys(row["subject"] for row in findings if row["faults"]):
        run.record.error = f"{run.record.error} The audit failed for {', '.join(leaky)}.".strip()
    nights = nightly_scores([*earlier_nights(run), run.record])
    report(run.lake, scores, audits, nights, alarm, settings)
