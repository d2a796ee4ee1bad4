"""The tables of docs/benchmarks.md: the ranker against tuned baselines, and on tgbl-wiki.

python -m benchmarks.ranker_quality [--newcomers FILE] [--jodie FILE] [--dev]

Other models are tuned on June to September 2013. `--dev` scores there too, and on tgbl-wiki's dev,
so that the ranker can be worked on without a look at either test.
"""

import argparse
import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from pipeline_config.loading import read_config
from wikirecs.api import evaluate, prepare
from wikirecs.data.predictions import Predictions
from wikirecs.evaluation.fit_and_rank import fit_and_rank
from wikirecs.evaluation.models import Model, combine
from wikirecs.evaluation.tuning import Choice, TuneSettings, search
from wikirecs.metrics import METRICS
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.runtime.ragged import Array
from wikirecs.scoring.comparisons import BASELINES
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.outcomes import Fold, Outcomes
from wikirecs.splits.split import Split

K = 20
CUTS = {"dev_start": "2013-06-01", "test_start": "2013-10-01"}
TRIALS = 20
SIGNALS = ("decay", "titles_filtered", "walk_filtered", "transitions_filtered", "trending_filtered")
CELLS = [("", "all"), ("", "resurfacing"), ("", "discovery"), ("_filtered", "discovery")]

# A contender's answers on each fold.
Entry = list[Predictions]


@cache
def run(splits: tuple[Split, ...], name: str, settings: str) -> dict[str, Entry]:
    """The plain and the filtered contender of a model, by the endings of their names."""
    model = Model(name, name, json.loads(settings))
    folds = [fit_and_rank(model, ["plain", "filtered"], split, K) for split in splits]
    return {"": [f["plain"] for f in folds], "_filtered": [f["filtered"] for f in folds]}


def entry(splits: Sequence[Split], contender: str, choice: Choice) -> Entry:
    name = contender.removesuffix("_filtered")
    return run(tuple(splits), name, json.dumps(choice))[contender.removeprefix(name)]


def pooled(splits: Sequence[Split], entries: dict[str, Entry]) -> dict[str, Outcomes]:
    folds = (Fold(s, {name: e[i] for name, e in entries.items()}) for i, s in enumerate(splits))
    return Outcomes.pool([Outcomes.of(fold) for fold in folds]).subsets


def merits(subsets: dict[str, Outcomes], subset: str, name: str) -> Array:
    return METRICS[PRIMARY[subset]].measure(subsets[subset].hits(name, K))


def mean(subsets: dict[str, Outcomes], subset: str, name: str) -> float:
    return subsets[subset].sample.mean(merits(subsets, subset, name))


def tune(splits: Sequence[Split], contender: str) -> Choice:
    """A filtered contender is tuned for discovery, and any other for all queries."""
    subset = "discovery" if contender.endswith("_filtered") else "all"

    def evaluate_choices(choices: list[Choice]) -> list[float]:
        entries = {str(choice): entry(splits, contender, choice) for choice in choices}
        return [mean(pooled(splits, entries), subset, name) for name in entries]

    grid = RECOMMENDERS[contender.removesuffix("_filtered")].search
    trials = (
        search(TuneSettings(search="grid", trials=TRIALS), grid, evaluate_choices) if grid else []
    )
    return max(trials, key=lambda trial: trial.objective).choice if trials else {}


def print_table(header: str, rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {header} |\n{'|---' * (header.count('|') + 1)}|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def versus(subsets: dict[str, Outcomes], ranker: str, rivals: Sequence[str]) -> None:
    """Against the best rival in each cell, with 95% paired intervals that hold for all at once."""
    rows = []
    for ending, subset in CELLS:
        name, best = ranker + ending, max(rivals, key=lambda rival: mean(subsets, subset, rival))
        gains = merits(subsets, subset, name) - merits(subsets, subset, best)
        gain = subsets[subset].sample.difference(gains, len(CELLS))
        ours, theirs = mean(subsets, subset, name), mean(subsets, subset, best)
        cell = f"`{name}`, {subset}", f"{ours:.4f}", f"`{best}` {theirs:.4f}"
        difference = f"{gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f})"
        rows.append([*cell, f"{ours / theirs:.3f}×", difference])
    print_table("Cell | Score | Best rival | Ratio | Difference", rows)


def newcomers(path: Path, test: bool) -> None:
    dev = prepare(path, split=CUTS | {"folds": 2, "max_queries": 8000})
    tuned = {name: tune(dev, name) for name in (*BASELINES, *SIGNALS) if name != "interleaved"}
    splits = prepare(path, split=CUTS | {"folds": 3}, test=test)
    entries = {name: entry(splits, name, choice) for name, choice in tuned.items()}
    members = zip(entries["recent"], entries["bm25_filtered"], strict=True)
    entries["interleaved"] = [combine(pair, K) for pair in members]
    for label, choice in {"ranker": {}, "ranker_no_view": {"as_of": False}}.items():
        for ending in ("", "_filtered"):
            entries[label + ending] = entry(splits, "ranker" + ending, choice)
    subsets = pooled(splits, entries)

    print({subset: part.size for subset, part in subsets.items()})
    order = "all", "resurfacing", "discovery"
    print_table(
        "Model | nDCG, all | nDCG, resurfacing | Recall, discovery | Tuned to",
        (
            [f"`{name}`", *(f"{mean(subsets, s, name):.4f}" for s in order), tuned.get(name) or ""]
            for name in entries
        ),
    )
    versus(subsets, "ranker", BASELINES)
    versus(subsets, "ranker_no_view", BASELINES)
    versus(subsets, "ranker", SIGNALS)


def tgbl_wiki(path: Path, test: bool) -> None:
    evaluation = evaluate(path, **read_config("tgbl-wiki"), test=test)
    chosen = evaluation.settings.score
    outcomes = Outcomes.of(evaluation.folds[0], chosen.average)
    sample, measure = outcomes.sample, METRICS["mrr"].measure
    mrr = {name: measure(outcomes.hits(name, chosen.length)) for name in outcomes.models()}
    rows: dict[str, tuple[float, ...]] = {f"`{name}`": sample.share(mrr[name]) for name in mrr}
    rows["Paired difference"] = sample.difference(mrr["ranker"] - mrr["recent"])[:3]
    print(outcomes.size)
    print_table(
        "Model | MRR | 95% interval",
        ([name, f"{v:.4f}", f"{low:.4f} to {high:.4f}"] for name, (v, low, high) in rows.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--newcomers", type=Path, help="the 2013 log of English Wikipedia")
    parser.add_argument("--jodie", type=Path, help="JODIE's Wikipedia log")
    parser.add_argument("--dev", action="store_true", help="score dev instead of test")
    arguments = parser.parse_args()
    if not (arguments.newcomers or arguments.jodie):
        parser.error("give --newcomers, --jodie or both")
    if arguments.newcomers:
        newcomers(arguments.newcomers, not arguments.dev)
    if arguments.jodie:
        tgbl_wiki(arguments.jodie, not arguments.dev)


if __name__ == "__main__":
    main()
