"""How each stage's time and memory grow with a simulated log. Each stage is its own process."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import EIGHT, simulated, warm_up, wikirecs
from flows.cli.terminal import columns
from wikirecs.sources.simulator import STUDY_EDITS

MODELS = {
    "simple models": ["fit", "--models", "popularity,recent,frequent"],
    "bm25": ["fit", "--models", "bm25,bm25_filtered"],
    "als": ["fit", "--models", "als,als_filtered"],
    "score": ["score", *EIGHT],
    "report": ["report"],
    "ranker": ["fit", "--models", "ranker,ranker_filtered"],
}


def main(scales: list[float], models: bool, scratch: Path) -> None:
    warm_up(scratch)
    table: dict[str, list[str]] = {"edits": []}
    for scale in scales:
        edits, lake = round(scale * STUDY_EDITS), scratch / f"lake-{scale}"
        stages = {"import": ["crawl", "--edits", str(simulated(edits, 1, scratch))]}
        table["edits"].append(f"{edits:,}")
        for name, command in (
            stages | {"clean": ["clean"], "split": ["split"]} | (MODELS if models else {})
        ).items():
            found = wikirecs(lake, *command)
            table.setdefault(name, []).append(f"{found.seconds:.1f} s, {found.gigabytes:.2f} GB")
    print(columns([[name, *cells] for name, cells in table.items()]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scales", type=float, nargs="*", default=[0.1, 0.3, 1], help="of the study's size"
    )
    parser.add_argument("--no-models", action="store_true", help="stop after splitting")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        main(options.scales, not options.no_models, Path(folder))
