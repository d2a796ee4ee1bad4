"""RecTools' SASRec beside `ranker`, on the same queries of the `sequential` preset.

python -m benchmarks.sasrec FILE --length 200 --dropout 0.2 [--dev]

SASRec is trained until dev's nDCG@10 stops rising, and its best weights are scored. Times are CPU
seconds to fit and rank, without SASRec's checks on dev. It needs the `rectools` extra.
"""

import argparse
import sys
from copy import deepcopy
from pathlib import Path
from time import process_time
from typing import Any

import torch
from rectools.models import SASRecModel
from rectools.models.nn.transformers.lightning import TransformerLightningModule

from benchmarks.ranker_quality import print_table
from pipeline_config.loading import read_config
from wikirecs.api import prepare
from wikirecs.data.predictions import Predictions
from wikirecs.evaluation.fit_and_rank import fit_and_rank, predict
from wikirecs.evaluation.models import Model
from wikirecs.metrics import METRICS
from wikirecs.recommenders.adapters.library import adapted
from wikirecs.runtime.ragged import Array
from wikirecs.scoring.outcomes import Fold, Outcomes
from wikirecs.splits.split import Split

K = 10
EPOCHS_PER_CHECK, PATIENCE = 5, 3


class UnpaddedLoss(TransformerLightningModule):  # type: ignore[misc]
    """RecTools' softmax loss without padding's logits, which cost most of its time on a CPU."""

    def training_step(self, batch: dict[str, Any], batch_idx: int) -> Any:
        items, real = self.torch_model.item_model.get_all_embeddings(), batch["y"] > 0
        states = self.torch_model.encode_sessions(batch, items)[real]
        return torch.nn.functional.cross_entropy(states @ items.T, batch["y"][real])


def values(split: Split, made: Predictions, metric: str = "ndcg") -> Array:
    return METRICS[metric].measure(Outcomes.of(Fold(split, {"": made})).hits("", K))


def train(dev: Split, options: argparse.Namespace) -> tuple[Any, int, float]:
    """The model at its best epoch, that epoch, and the seconds of training up to it."""
    model = SASRecModel(
        n_factors=64,
        n_blocks=2,
        n_heads=2,
        session_max_len=options.length,
        dropout_rate=options.dropout,
        lr=options.rate,
        epochs=EPOCHS_PER_CHECK,
        lightning_module_type=UnpaddedLoss,
    )
    net: Any = adapted(model)
    started = process_time()
    net.fit(dev.fit)
    seconds = process_time() - started
    checks: list[tuple[float, int, float, Any]] = []
    while True:
        score = float(values(dev, predict(net, ["plain"], dev, K, None)["plain"]).mean())
        epoch = EPOCHS_PER_CHECK * (len(checks) + 1)
        checks.append((score, epoch, seconds, deepcopy(net.model.torch_model.state_dict())))
        print(f"Epoch {epoch}: dev nDCG@{K} {score:.4f} after {seconds:.0f} s", file=sys.stderr)
        _, best, taken, weights = max(checks, key=lambda check: check[0])
        if epoch >= min(best + PATIENCE * EPOCHS_PER_CHECK, options.epochs):
            net.model.torch_model.load_state_dict(weights)
            return net, best, taken
        started = process_time()
        net.model.fit_partial(net.data, EPOCHS_PER_CHECK, EPOCHS_PER_CHECK)
        seconds += process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--length", type=int, required=True, help="the longest history read")
    parser.add_argument("--dropout", type=float, required=True)
    parser.add_argument("--rate", type=float, default=0.002, help="Adam's learning rate")
    parser.add_argument("--epochs", type=int, default=200, help="the most epochs")
    parser.add_argument("--dev", action="store_true", help="score dev instead of test")
    options = parser.parse_args()

    settings = read_config("sequential")
    [dev] = prepare(options.sequences, **settings)
    [split] = prepare(options.sequences, **settings, test=not options.dev)
    net, epoch, training = train(dev, options)
    started = process_time()
    made = {"SASRec": predict(net, ["plain"], split, K, None)["plain"]}
    seconds = {"SASRec": training + process_time() - started}
    started = process_time()
    made["ranker"] = fit_and_rank(Model("ranker", "ranker", {}), ["plain"], split, K)["plain"]
    seconds["ranker"] = process_time() - started

    sample, rows = Outcomes.of(Fold(split, made)).sample, []
    for metric in ("recall", "ndcg"):
        theirs, ours = (values(split, lists, metric) for lists in made.values())
        gain = sample.difference(ours - theirs)
        difference = f"{gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f})"
        rows.append([metric, f"{sample.mean(theirs):.4f}", f"{sample.mean(ours):.4f}", difference])
    ratio = seconds["SASRec"] / seconds["ranker"]
    rows.append(["CPU seconds", *(f"{s:.0f}" for s in seconds.values()), f"{ratio:.1f}×"])
    print_table(f"At {K} | SASRec, {epoch} epochs | `ranker` | Difference", rows)


if __name__ == "__main__":
    main()
