"""One job as RecTools or LensKit would do it: `python peer_libraries.py LIBRARY LOG`.

It reads `user,item,timestamp`, holds out each user's last two rows, fits popularity, item k-NN and
ALS with WikiRecs' default sizes, ranks unseen items for dev, and prints each model's recall at 20.
It imports nothing from WikiRecs.
"""

import json
import sys
import warnings
from collections.abc import Iterator

import pandas as pd

K, NEIGHBOURS, FACTORS, ITERATIONS = 20, 100, 200, 15


def split(path: str, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_csv(path).sort_values("timestamp", kind="stable")
    from_end = rows.groupby("user").cumcount(ascending=False)
    rows.columns = names
    return rows[from_end >= 2], rows[from_end == 1]


def rectools(path: str) -> Iterator[tuple[str, float]]:
    from implicit.cpu.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import BM25Recommender
    from rectools import Columns, models
    from rectools.dataset import Dataset
    from rectools.metrics import Recall
    from threadpoolctl import threadpool_limits

    train, dev = split(path, [Columns.User, Columns.Item, Columns.Datetime])
    data = Dataset.construct(train.assign(**{Columns.Weight: 1.0}))
    als = AlternatingLeastSquares(FACTORS, iterations=ITERATIONS, random_state=0)
    for name, model in {
        "popularity": models.PopularModel(),
        "bm25": models.ImplicitItemKNNWrapperModel(BM25Recommender(NEIGHBOURS, K1=0.25, B=0.75)),
        "als": models.ImplicitALSWrapperModel(als),
    }.items():
        with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
            model.fit(data)
        lists = model.recommend(dev[Columns.User], data, K, filter_viewed=True)
        yield name, Recall(K).calc(lists, dev)


def lenskit(path: str) -> Iterator[tuple[str, float]]:
    from lenskit import batch, topn_pipeline
    from lenskit.als import ImplicitMFScorer
    from lenskit.basic import PopScorer
    from lenskit.data import from_interactions_df
    from lenskit.knn import ItemKNNScorer

    train, dev = split(path, ["user_id", "item_id", "timestamp"])
    data = from_interactions_df(train.drop_duplicates(["user_id", "item_id"]))
    for name, scorer in {
        "popularity": PopScorer(),
        "bm25": ItemKNNScorer(feedback="implicit", save_nbrs=NEIGHBOURS),  # It has only cosine.
        "als": ImplicitMFScorer(embedding_size=FACTORS, epochs=ITERATIONS),
    }.items():
        pipeline = topn_pipeline(scorer, n=K)
        pipeline.train(data)
        lists = batch.recommend(pipeline, dev["user_id"].to_numpy(), K).to_df()
        yield name, len(lists.merge(dev, on=["user_id", "item_id"])) / len(dev)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(dict({"rectools": rectools, "lenskit": lenskit}[sys.argv[1]](sys.argv[2]))))
