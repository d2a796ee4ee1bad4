"""The tables of docs/benchmarks.md: whole runs from the command line, with default settings.

python -m benchmarks.whole_runs [--sequences FILE...] [--logs FILE...] [--items N...] [--dev]

`--sequences` run under the `sequential` preset, and `--logs` under `time`, with any `--set`.
`--items` simulates sequences over that many items, to show time and memory.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measuring import Measured, wikirecs

BASKET_MODELS = "popularity,recent,frequent,bm25_filtered,ease,slist,tifu,ranker"


def simulate_sequences(items: int, to: Path, seed: int = 0) -> Path:
    """As many users as items, with ten items each: mostly near the last, and else a popular one."""
    random = np.random.default_rng(seed)
    rows = (items * random.random((items, 10)) ** 2).astype(int)
    for step in range(1, 10):
        near = (rows[:, step - 1] + random.geometric(0.1, items)) % items
        rows[:, step] = np.where(random.random(items) < 0.7, near, rows[:, step])
    np.savetxt(to, np.column_stack([np.arange(items), rows]), "%d")
    return to


def show(name: str, run: Measured) -> None:
    print(f"\n{name}: {run.seconds:.0f} s, {run.gigabytes:.1f} GB\n")
    print("| Model | Recall | nDCG | Its 95% interval |\n|---|---|---|---|")
    scores = {(s["model"], s["metric"]): s for s in run.json["scores"] if s["subset"] == "all"}
    for model in dict.fromkeys(model for model, _ in scores):
        recall, ndcg = scores[model, "recall"], scores[model, "ndcg"]
        interval = f"{ndcg['low']:.4f} to {ndcg['high']:.4f}"
        print(f"| `{model}` | {recall['value']:.4f} | {ndcg['value']:.4f} | {interval} |")
    stages = run.json["stages"]
    seconds = sum(stage["seconds"] for stage in stages if stage.get("model") == "ranker")
    print(f"\nFitting the ranker and making its lists took {seconds:.0f} s.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=Path, nargs="*", default=[])
    parser.add_argument("--logs", type=Path, nargs="*", default=[])
    parser.add_argument("--items", type=int, nargs="*", default=[])
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--dev", action="store_true", help="score dev instead of test")
    options = parser.parse_args()
    common = [word for setting in options.set for word in ("--set", setting)]
    common += [] if options.dev else ["--test"]
    with TemporaryDirectory() as name:
        scratch = Path(name)
        # Kernels are compiled once after installing, which no later run pays for.
        wikirecs(
            scratch / "warm",
            "run",
            "sequential",
            "--edits",
            simulate_sequences(500, scratch / "warm.txt"),
        )
        simulated = [simulate_sequences(n, scratch / f"{n}-items.txt") for n in options.items]
        for path in (*options.sequences, *simulated, *options.logs):
            how = ["--models", BASKET_MODELS] if path in options.logs else ["sequential"]
            show(path.name, wikirecs(scratch / path.stem, "run", *how, "--edits", path, *common))


if __name__ == "__main__":
    main()
