"""Lists for one editor, from a stored snapshot and the models fitted on it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from data_lake.lake import Built, Lake
from tasks.fit import can_save, fit, fitted
from tasks.split import open_split
from wikirecs.advice import Asker
from wikirecs.answers import Answers
from wikirecs.lineup import Lineup
from wikirecs.links import link
from wikirecs.ranking import ask
from wikirecs.splits.snapshot import SplitName


@dataclass(frozen=True)
class Advice:
    page: str
    url: str
    reason: str


def advise(
    lake: Lake, snapshot: Built, on: SplitName, lineup: Lineup, asker: Asker, k: int, url: str
) -> Mapping[str, list[Advice]]:
    """Each contender's list. A model that the lake lacks is fitted first."""
    split, answers = open_split(snapshot.output, on), {}
    rules, catalogue = split.snapshot.rules, asker.own.catalogue
    batch = asker.batch(k, rules.exclusion, rules.burst_gap)
    for name, model in lineup.models.items():
        stored = fit(lake, snapshot, on, model).output if can_save(model) else None
        answers[name] = ask(fitted(model, stored, split), batch, lineup.variants(name))
    made = lineup.assemble(lambda member: Answers(answers[member.model][member.variant]), k)
    lists = {name: answer.lists[0] for name, answer in made.items() if answer.lists is not None}
    pages = np.unique(np.concatenate(list(lists.values())))
    labels, titles = catalogue.page_labels(pages), catalogue.pages["name"].take(pages)
    links = [link(url, title) for title in titles.to_pylist()]
    reasons = asker.reasons(pages, snapshot.output.facts["log"]["wiki"])
    advice = dict(zip(pages, map(Advice, labels.to_pylist(), links, reasons), strict=True))
    return {name: [advice[page] for page in listed] for name, listed in lists.items()}
