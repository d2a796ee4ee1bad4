"""Audit: looking for leaks in a snapshot, or in a model on it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_lake.lake import Built, Lake
from data_lake.outputs import Recipe
from tasks.code import code_of
from tasks.fit import describe
from tasks.split import open_split
from wikirecs import audit as auditing
from wikirecs.lineup import Model
from wikirecs.ranking import Variant
from wikirecs.splits.snapshot import SplitName


def audit(
    lake: Lake,
    snapshot: Built,
    on: SplitName,
    k: int,
    model: Model | None = None,
    variants: Sequence[Variant] = (),
) -> Built:
    """Without a model, the split itself is audited."""
    model = model and model.pinned()

    def make(_folder: Path) -> dict[str, Any]:
        split = open_split(snapshot.output, on)
        if model:
            return {"findings": auditing.audit_model(model, variants, split, k)}
        return {"findings": auditing.audit_split(split)}

    settings, code = describe(model) if model else ({}, {})
    label = model.name if model else ""
    settings |= {"on": on, "k": k, "name": label, "variants": variants}
    code |= code_of(__name__, "tasks.split", auditing)
    return lake.build(Recipe("audit", settings, {"snapshot": snapshot.output}, code, label), make)
