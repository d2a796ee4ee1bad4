"""Scoring a run: every table of results, from the predictions on each fold."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from wikirecs.data.page_content import COMPLETE
from wikirecs.errors import InputError
from wikirecs.runtime.clock import FOREVER
from wikirecs.scoring import checks, comparisons, list_stats, means, ratings, slices
from wikirecs.scoring.outcomes import Fold, Outcomes
from wikirecs.scoring.results import Results, Row, select
from wikirecs.scoring.settings import ScoreSettings
from wikirecs.splits.split import Split

# Metrics of several targets are given once this share of the queries are baskets.
_BASKETS = 0.1
_NO_TIMES = (
    "The log has no times, so the file's order is taken as true, and the fit data may hold visits "
    "that came after a target."
)
_RANDOM_ITEM = (
    "leave_one_out hides a random item of each editor, not their last, so these scores don't "
    "compare with those of papers on sequential recommendation. For that, run the preset "
    "`sequential`."
)


def score(
    folds: Iterable[Fold], settings: ScoreSettings, contenders: comparisons.Contenders | None = None
) -> Results:
    """Check and score the folds. They are pooled, with each editor as one unit across them."""
    k, parts, later, tied, test_times = settings.length, [], [], [], []
    faults: Counter[str] = Counter()
    for fold in folds:  # One at a time, since a large snapshot fills much of the memory.
        split = fold.split
        faults.update(dict([*checks.split_faults(split), *checks.list_faults(fold, k)]))
        later.append(checks.later_training(split))
        tied.append(checks.tied_histories(split))
        test_times += checks.period_of_test(split)
        parts.append(Outcomes.of(fold, settings.average))
        parts[-1].columns.update(slices.slice_values(split).items())
        if len(parts) == 1:
            list_views, overlaps = list_stats.list_stats_and_overlaps(fold)
    if broken := [f"{check} ({count:,} cases)" for check, count in faults.items() if count]:
        raise InputError(f"These checks failed, so no score would be right: {'; '.join(broken)}.")

    outcomes, single = Outcomes.pool(parts), split.snapshot.rules.single
    scores = list(_scores(outcomes, single, settings))
    reference = comparisons.reference_among(list(fold.predictions), settings.reference)
    figures = {"later_training": float(np.mean(later))} | _ceilings(outcomes)
    figures |= {"test_start": float(min(test_times)), "test_end": float(max(test_times))}
    if outcomes.models("rating"):
        figures["positive_rating"] = float(
            ratings.positive_rating(outcomes, settings.positive_rating)
        )
    figures["tied_histories"] = float(np.concatenate(tied).mean())
    figures |= _catalogue_limits(split, outcomes)
    rules = split.snapshot.rules
    notes = [f"{name} {made.note}." for name, made in fold.predictions.items() if made.note]
    notes += [
        f"{row['model']} is the mean of {row['seeds']} seeds, whose nDCG has a "
        f"standard deviation of {row['spread']:.4f}."
        for row in select(scores, subset="all", metric="ndcg")
        if row.get("seeds")
    ]
    # Every row of a table needs the same columns.
    seeds = {"seeds": 1, "spread": None} if fold.repeats else {}
    notes += [_NO_TIMES] * (not rules.has_times)
    notes += [_RANDOM_ITEM] * (rules.protocol == "leave_one_out" and rules.has_times)
    if "propensity" in outcomes.columns:
        figures["without_propensity"] = float(np.isnan(outcomes["propensity"]).sum())
    return Results(
        scores=[{"model": row["model"], "split": split.name} | seeds | row for row in scores],
        cutoffs=[
            {"model": row["model"], "split": split.name} | seeds | row
            for cutoff in reversed(settings.cutoffs[:-1])
            for row in _scores(outcomes, single, settings.model_copy(update={"k": cutoff}))
            if row["k"] and row["metric"] != "seen"
        ],
        curves=list(means.curves(outcomes, k)),
        balances=list(means.balances(outcomes)),
        folds=list(_by_fold(outcomes, single, settings)) if len(parts) > 1 else [],
        comparisons=list(comparisons.compare(outcomes, k, reference, contenders)),
        slices=list(slices.slices(outcomes, list(split.details), settings.slices, k)),
        views=list_views,
        overlaps=overlaps,
        figures=[{"name": name, "value": value} for name, value in figures.items()],
        notes=[{"text": text} for text in notes],
        checks=[{"check": check, "faults": count} for check, count in faults.items()],
    )


def scores_only(folds: Iterable[Fold], settings: ScoreSettings) -> list[Row]:
    """The table of scores alone, which is all that tuning needs."""
    parts = []
    for fold in folds:
        parts.append(Outcomes.of(fold, settings.average))
    return list(_scores(Outcomes.pool(parts), fold.split.snapshot.rules.single, settings))


def _scores(outcomes: Outcomes, single: bool, settings: ScoreSettings) -> Iterator[Row]:
    several = not single or (np.diff(outcomes.starts, append=len(outcomes)) > 1).mean() >= _BASKETS
    yield from means.scores(outcomes, single, several, settings.length)
    if "propensity" in outcomes.columns:
        propensity = outcomes["propensity"]
        if len(wrong := propensity[(propensity <= 0) | (propensity > 1)]):
            raise InputError(
                f"The log has a propensity of {wrong[0]:g}. A propensity is the chance that the "
                "page was shown, so it must be above 0 and at most 1."
            )
        yield from means.propensity_scores(
            outcomes, single, settings.length, settings.min_propensity
        )
    yield from ratings.scores(outcomes, settings.positive_rating)


def _by_fold(outcomes: Outcomes, single: bool, settings: ScoreSettings) -> Iterator[Row]:
    for fold in np.unique(outcomes["fold"]).tolist():
        for row in _scores(outcomes.where(outcomes["fold"] == fold), single, settings):
            yield {"fold": fold} | {n: row[n] for n in ("model", "subset", "metric", "value")}


def _ceilings(outcomes: Outcomes) -> dict[str, float]:
    """The best discovery recall that any model could reach, and one that knows less."""
    discovery = outcomes.subsets["discovery"]
    if not len(discovery):
        return {}
    reach = {"ceiling": discovery["knowable"], "fit_ceiling": discovery["fitted"]}
    if "visited" in discovery.columns:
        reach["ceiling_without_catalogue"] = discovery["visited"]
    return {n: float(np.average(v, weights=discovery.target_weights)) for n, v in reach.items()}


def _catalogue_limits(split: Split, outcomes: Outcomes) -> dict[str, float]:
    """When the catalogue starts, if that is too late for some queries; and when it is cut off."""
    if not (content := split.content):
        return {}
    moments = np.minimum(outcomes["moment"][outcomes.starts], content.horizon)
    figures = {"catalogue_cut": float(content.horizon)} if content.horizon < FOREVER else {}
    if content.summary.covered < COMPLETE:
        figures["catalogue_coverage"] = content.summary.covered
    if share := float((moments <= content.summary.start).mean()):
        figures |= {"catalogue_start": float(content.summary.start), "before_catalogue": share}
    return figures
