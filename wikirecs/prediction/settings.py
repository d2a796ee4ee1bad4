"""The `[publish]` settings, and which model is published when they name none."""

from collections.abc import Collection
from typing import Literal

from pydantic import Field

from wikirecs.scoring.results import Results
from wikirecs.settings import Settings

MAX_K = 10_000


class PublishSettings(Settings):
    """Fitting on all the data, for use."""

    models: list[str] = Field([], description="The models to publish. Empty means the run's best.")
    to: str = Field(
        "",
        description="A folder in which `publish`, and each night that passes its checks, puts "
        "`current/lists.parquet` and `current/model`. Empty means none.",
    )
    k: int = Field(20, ge=1, le=MAX_K, description="The length of the lists in that folder.")
    format: Literal["parquet", "csv"] = Field("parquet", description="The format of those lists.")


def best_of(results: Results, contenders: Collection[str]) -> str | None:
    """The contender with the highest nDCG, or None if none was scored.

    The ranker stays for as long as its interval reaches that, so that noise changes no choice.
    """
    rows = {
        row["model"]: row
        for row in results.scores
        if (row["subset"], row["metric"]) == ("all", "ndcg")
        and row["model"] in contenders
        and row["value"] is not None
    }
    best = max(rows, key=lambda name: rows[name]["value"], default=None)
    if best and "ranker" in rows and (rows["ranker"]["high"] or 0) >= rows[best]["value"]:
        return "ranker"
    return best
