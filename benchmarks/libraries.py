"""WikiRecs beside RecTools and LensKit, on a simulated shop and on any files of sequences.

python -m benchmarks.libraries --python ENV/bin/python [--users 200000] [--sequences FILE...]

Each runs popularity, item k-NN and ALS, filtered, under `last`, for every user. WikiRecs starts
from an empty lake, and also stores every stage, computes intervals and writes the report.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import measure, warm_up, wikirecs
from flows.cli.terminal import columns

MODELS = ("popularity", "bm25", "als")
SETTINGS = ("split.protocol=last", "clean.min_visits=1", "clean.collapse_bursts=false")


def shop(users: int, items: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Simulated: eight rows a user on average, mostly from one of 40 departments."""
    random = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), 4 + random.geometric(0.25, users))
    own = random.integers(40, size=users)[user]
    department = np.where(random.random(len(user)) < 0.7, own, random.integers(40, size=len(user)))
    item = (items // 40 * random.random(len(user)) ** 2.5).astype(int) * 40 + department
    return pd.DataFrame({"user": user, "item": item}).sample(frac=1, random_state=seed)


def compare(name: str, rows: pd.DataFrame, options: argparse.Namespace, scratch: Path) -> None:
    log = scratch / f"{name}.csv"
    rows.assign(timestamp=1_600_000_000 + 10 * np.arange(len(rows))).to_csv(log, index=False)
    models = ",".join(f"{model}_filtered" for model in MODELS)
    settings = [word for setting in SETTINGS for word in ("--set", setting)]
    ours = wikirecs(scratch / name, "run", "--edits", log, "--models", models, *settings)
    recalls = {
        s["model"].removesuffix("_filtered"): s["value"]
        for s in ours.json["scores"]
        if (s["subset"], s["metric"]) == ("all", "recall")
    }
    runs = {"WikiRecs": (ours, recalls)}
    for library in options.libraries:
        peer = measure(options.python, Path(__file__).with_name("peer_libraries.py"), library, log)
        runs[library] = peer, peer.json
    table = [
        [
            who, f"{run.seconds:.1f} s", f"{run.seconds / ours.seconds:.1f}×",
            f"{run.gigabytes:.2f} GB", *(f"{found[model]:.4f}" for model in MODELS),
        ]
        for who, (run, found) in runs.items()
    ]  # fmt: skip
    print(columns([[name, "Time", "Ratio", "Memory", *MODELS], *table]), end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="one that has the libraries")
    parser.add_argument("--libraries", nargs="*", default=["rectools", "lenskit"])
    parser.add_argument("--users", type=int, nargs="*", default=[200_000])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sequences", type=Path, nargs="*", default=[], help="`user item` lines")
    chosen = parser.parse_args()
    with TemporaryDirectory() as folder:
        warm_up(Path(folder))
        for size in chosen.users:
            compare(f"shop-{size}", shop(size, seed=chosen.seed), chosen, Path(folder))
        for path in chosen.sequences:
            pairs = pd.read_csv(path, sep=" ", names=["user", "item"])
            compare(path.stem, pairs, chosen, Path(folder))
