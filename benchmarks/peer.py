"""The main job as a careful script would do it, with pandas and implicit alone.

It cleans a log, holds out each editor's last two visits, fits the eight baselines with the study's
settings, and scores dev. It prints one JSON object, of seconds per stage and scores. It imports
nothing from WikiRecs, so it is also an independent check of the scores. They can differ a little,
since it leaves ties to implicit and to the order of the file.
"""

import argparse
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import ItemItemRecommender, bm25_weight
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

K = 20
MIN_VISITS, MAX_VISITS = 5, 10_000

# Each column that the job uses, and its names in a log, best first.
COLUMNS = {
    "editor": ["editor_id", "editor", "user"],
    "name": ["editor", "user"],
    "page": ["page_id", "page", "title"],
    "revision": ["revision", "revid"],
    **{name: [name] for name in ("timestamp", "namespace", "bot", "tags", "summary")},
}
NOT_A_PERSON = (
    r"^\d{1,3}(?:\.\d{1,3}){3}$|^[0-9A-Fa-f]*(?::[0-9A-Fa-f]*){2,7}$|^~2"
    r"|(?:Bot|[a-z]BOT|\bbot|\bBOT)(?:$|[^A-Za-z])"
)
TOOL_TAGS = ["mw-rollback", "mw-undo", "mw-manual-revert", "AWB", "JWB", "twinkle", "huggle"]
TOOL_SUMMARY = r"[:/](?:AWB|JWB|Twinkle|Huggle|HotCat|TW|HG)[\]|]|^Undid revision|^Reverted .*edit"


def read(path: Path) -> pd.DataFrame:
    """Only the columns that are needed, under the names in `COLUMNS`."""
    is_parquet = path.suffix == ".parquet"
    present = pq.read_schema(path).names if is_parquet else pd.read_csv(path, nrows=0).columns
    found = {ours: [name for name in names if name in present] for ours, names in COLUMNS.items()}
    source = {ours: names[0] for ours, names in found.items() if names}
    wanted = sorted(set(source.values()))
    if is_parquet:
        log = pd.read_parquet(path, columns=wanted, dtype_backend="pyarrow")
    else:
        text = {source[ours]: "str" for ours in source.keys() - {"revision", "namespace", "bot"}}
        log = pd.read_csv(path, usecols=wanted, dtype=text, keep_default_na=False, na_values=[""])
        log["timestamp"] = pd.to_datetime(log["timestamp"], utc=True, format="ISO8601")
    return pd.DataFrame({ours: log[name] for ours, name in source.items()}, copy=False)


def matches(column: pd.Series, pattern: str) -> Any:
    """Test each distinct value once."""
    codes, values = pd.factorize(column)
    return np.append(np.asarray(values.str.contains(pattern), bool), False)[codes]


def clean(log: pd.DataFrame, drop_top_pages: int) -> pd.DataFrame:
    """Visits, editor by editor and in order."""
    drop = log["editor"].isna().to_numpy(copy=True)
    if "revision" in log:
        drop |= log["revision"].duplicated().to_numpy()
    if "namespace" in log:
        drop |= log["namespace"].to_numpy() != 0
    if "name" in log:
        drop |= matches(log["name"], NOT_A_PERSON)
    if "bot" in log:
        drop |= log["bot"].to_numpy(bool, na_value=False)
    if "tags" in log and hasattr(log["tags"], "list"):
        owners = np.repeat(np.arange(len(log)), log["tags"].list.len().fillna(0))
        drop[owners[log["tags"].list.flatten().isin(TOOL_TAGS)]] = True
    elif "tags" in log:
        drop |= matches(log["tags"], "|".join(TOOL_TAGS))
    if "summary" in log:
        drop |= matches(log["summary"], TOOL_SUMMARY)
    edits = pd.DataFrame(
        {key: pd.factorize(log[key])[0].astype("i4") for key in ("editor", "page")}
    )
    edits["time"] = log["timestamp"].astype("int64").to_numpy()
    edits["revision"] = log["revision"].to_numpy() if "revision" in log else 0
    edits = edits[~drop]
    if drop_top_pages:
        editors = edits[["editor", "page"]].drop_duplicates()["page"].value_counts()
        edits = edits[~edits["page"].isin(editors.index[:drop_top_pages])]
    order = np.lexsort((edits["revision"], edits["time"], edits["editor"]))
    edits = edits[["editor", "page"]].take(order)
    visits = edits[(edits["editor"].diff() != 0) | (edits["page"].diff() != 0)]
    sizes = visits.groupby("editor")["page"].transform("size")
    return visits[sizes.between(MIN_VISITS, MAX_VISITS)]


class Job:
    """One query per editor. Lists are frames of `editor` and `page`, each editor's best first."""

    def __init__(self, visits: pd.DataFrame) -> None:
        visits = visits.assign(editor=pd.factorize(visits["editor"])[0])
        from_end = visits.groupby("editor").cumcount(ascending=False)
        train = visits[from_end >= 2]
        codes, pages = pd.factorize(train["page"])
        self.target = pages.get_indexer(visits["page"][from_end == 1])  # −1 if new since the fit
        self.current = codes[from_end[from_end >= 2] == 2]
        train = train.assign(page=codes)
        cells = train["editor"].to_numpy(np.int32), codes.astype(np.int32)
        self.counts = csr_matrix((np.ones(len(train), np.float32), cells))
        self.editors = np.arange(len(self.target))
        self.history = train[::-1].drop_duplicates()  # latest first
        returns = self.history["page"].to_numpy() == self.target[self.history["editor"]]
        self.resurfacing = np.isin(self.editors, self.history["editor"][returns])

    def first(self, *candidates: pd.DataFrame) -> pd.DataFrame:
        """Each editor's first K distinct pages, other than the current one."""
        lists = pd.concat(candidates, ignore_index=True)
        lists = lists[lists["page"].to_numpy() != self.current[lists["editor"]]]
        return lists.drop_duplicates(["editor", "page"]).groupby("editor").head(K)

    def frame(self, pages: Any, scores: Any) -> pd.DataFrame:
        """From a row of pages for each editor, less implicit's padding."""
        editor = np.repeat(self.editors, pages.shape[1])
        lists = pd.DataFrame({"editor": editor, "page": pages.ravel(), "score": scores.ravel()})
        return lists[lists["page"] >= 0]

    def simple_models(self) -> dict[str, pd.DataFrame]:
        editors = pd.Series(self.counts.getnnz(axis=0)).nlargest(K + 1)
        shape = len(self.editors), 1
        popular = self.frame(np.tile(editors.index, shape), np.tile(editors, shape))
        visits = self.counts[self.history["editor"].to_numpy(), self.history["page"].to_numpy()]
        frequent = self.history.take(np.argsort(-visits.A1, kind="stable"))
        return {
            "popularity": self.first(popular),
            "recent": self.first(self.history.groupby("editor").head(K + 1), popular),
            "frequent": self.first(frequent.groupby("editor").head(K + 1), popular),
        }

    def fit_bm25(self) -> ItemItemRecommender:
        # What BM25Recommender does, less its warning about a format that it made itself.
        model = ItemItemRecommender(K=100)
        model.fit(bm25_weight(self.counts.T, K1=0.25, B=0.75).T.tocsr(), show_progress=False)
        return model

    def rank_bm25(self, model: ItemItemRecommender) -> dict[str, pd.DataFrame]:
        plain = self.frame(*model.recommend(self.editors, self.counts, K + 1, False))
        new = self.frame(*model.recommend(self.editors, self.counts, K, True))
        # implicit's filter only sets the scores of seen pages to 0.
        return {"bm25": self.first(plain), "bm25_filtered": new[new["score"] > 0]}

    def fit_als(self) -> tuple[AlternatingLeastSquares, csr_matrix]:
        weights = bm25_weight(self.counts.T, K1=100, B=0.25).T.tocsr().astype(np.float32)
        model = AlternatingLeastSquares(200, regularization=0.01, iterations=15, random_state=0)
        model.fit(weights, show_progress=False)
        return model, weights

    def rank_als(self, model: AlternatingLeastSquares, weights: csr_matrix) -> dict[str, Any]:
        """One pass over all pages finds the new ones; the plain lists merge the seen ones in."""
        model.user_factors = queries = model.recalculate_user(self.editors, weights)
        new = self.frame(*model.recommend(self.editors, weights, min(K, weights.shape[1])))
        new = new[new["score"] > -np.finfo(np.float32).max]
        rows = np.split(weights.indices, weights.indptr[1:-1])
        scores = [model.item_factors[row] @ query for row, query in zip(rows, queries, strict=True)]
        cells = weights.tocoo()
        seen = pd.DataFrame({"editor": cells.row, "page": cells.col, "score": np.hstack(scores)})
        both = pd.concat([new, seen]).sort_values("score", ascending=False)
        return {"als": self.first(both.groupby("editor").head(K + 1)), "als_filtered": new}

    def interleave(self, *lists: pd.DataFrame) -> pd.DataFrame:
        """Each takes its turn with its best page that is not yet listed."""
        left = [np.full((len(self.editors), K + 1), -1) for _ in lists]
        for dense, frame in zip(left, lists, strict=True):
            dense[frame["editor"], frame.groupby("editor").cumcount()] = frame["page"]
        turns = []
        for dense in left * K:
            turns.append(dense[self.editors, (dense >= 0).argmax(axis=1)])
            for other in left:
                other[other == turns[-1][:, None]] = -1
        pages = np.column_stack(turns)
        return self.first(self.frame(pages, np.zeros(pages.shape)))

    def score(self, model: str, lists: pd.DataFrame) -> Iterator[dict[str, Any]]:
        hit = lists["page"].to_numpy() == self.target[lists["editor"]]
        rank = np.full(len(self.editors), np.inf)
        rank[lists["editor"][hit]] = lists.groupby("editor").cumcount()[hit] + 1
        metrics = {"recall": rank <= K, "ndcg": 1 / np.log2(rank + 1), "mrr": 1 / rank}
        subsets = {"all": rank > 0, "discovery": ~self.resurfacing, "resurfacing": self.resurfacing}
        for subset, rows in subsets.items():
            for metric, values in metrics.items():
                value = float(values[rows].mean()) if rows.any() else None
                names = {"model": model, "subset": subset, "metric": metric}
                yield {**names, "value": value, "queries": int(rows.sum())}


def run(path: Path, drop_top_pages: int = 0) -> dict[str, Any]:
    seconds: dict[str, float] = {}

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[name] = round(time.perf_counter() - start, 3)

    with stage("clean"):
        visits = clean(read(path), drop_top_pages)
    with stage("split"):
        job = Job(visits)
    with stage("simple models"):
        lists = job.simple_models()
    with stage("bm25 fit"):
        bm25 = job.fit_bm25()
    with stage("bm25 rank"):
        lists |= job.rank_bm25(bm25)
    del bm25
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        with stage("als fit"):
            als = job.fit_als()
        with stage("als rank"):
            lists |= job.rank_als(*als)
    with stage("interleave"):
        lists["interleaved"] = job.interleave(lists["recent"], lists["bm25_filtered"])
    with stage("score"):
        scores = [row for model, frame in lists.items() for row in job.score(model, frame)]
    return {"seconds": seconds, "scores": scores}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="a CSV or Parquet file of edits")
    parser.add_argument("--drop-top-pages", type=int, default=0, metavar="N")
    arguments = parser.parse_args()
    print(json.dumps(run(arguments.log, arguments.drop_top_pages)))
