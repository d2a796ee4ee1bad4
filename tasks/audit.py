"""The audit stage: snapshot → findings about leaks."""

from collections.abc import Sequence
from pathlib import Path

from data_lake.lake import Lake
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of, code_of_model, settings_of_model
from tasks.support.outputs import StageOutput
from tasks.support.task import task
from wikirecs.data.summary import Summary
from wikirecs.evaluation import audit as auditing
from wikirecs.evaluation.models import Model, Variant
from wikirecs.scoring.results import Row
from wikirecs.splits.snapshot import SplitName


class AuditFacts(Summary):
    """The audit's findings."""

    # subject, check, faults, queries
    findings: list[Row]


class Audit(StageOutput[AuditFacts], stage="audit"):
    """The findings on one split or one model."""


@task(name="audit", retries=1, distributed=True)
def audit_split(lake: Lake, snapshot: StoredSnapshot, on: SplitName) -> Audit:
    """Check that nothing that models are given reveals a target or the future."""

    def make(_folder: Path) -> AuditFacts:
        return AuditFacts(findings=auditing.audit_split(snapshot.open(on)))

    code = code_of(__name__, "tasks.split", auditing)
    return Audit.build(
        lake, make, settings={"on": on}, inputs={"snapshot": snapshot.output}, code=code
    )


@task(name="audit", retries=1, distributed=True)
def audit_model(
    lake: Lake,
    snapshot: StoredSnapshot,
    on: SplitName,
    k: int,
    model: Model,
    variants: Sequence[Variant],
) -> Audit:
    """Change the targets and the future, refit a model, and check that no list moves."""
    model = model.pinned()

    def make(_folder: Path) -> AuditFacts:
        return AuditFacts(findings=auditing.audit_model(model, variants, snapshot.open(on), k))

    asked = {"on": on, "k": k, "name": model.name, "variants": variants}
    return Audit.build(
        lake,
        make,
        settings=settings_of_model(model) | asked,
        inputs={"snapshot": snapshot.output},
        code=code_of(__name__, "tasks.split", auditing) | code_of_model(model.kind()),
        label=model.name,
    )
