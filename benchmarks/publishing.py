"""The times of docs/performance.md for publishing: loading, one request, and lists for everyone.

python -m benchmarks.publishing [--edits FILE | --simulated EDITS] [--models ranker]
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import add_log_options, log_of, measure, simulated, wikirecs

REQUESTS = 2000
# A new process, so that loading pays for its imports. Editors are drawn evenly.
_SERVE = f"""
import json, sys, time
started = time.perf_counter()
import numpy as np, wikirecs
model = wikirecs.load(sys.argv[1])
loading, times = time.perf_counter() - started, []
editors = np.random.default_rng(0).integers(model.log.facts.editors, size={REQUESTS})
for name in model.log.everyone.catalogue.editor_labels(editors).to_pylist():
    started = time.perf_counter()
    model.recommend(name)
    times.append(1000 * (time.perf_counter() - started))
print(json.dumps([loading, *np.percentile(times, [50, 99, 100])]))
"""


def publishing(log: Path, scratch: Path, models: str) -> str:
    """Publish a log, and describe what each use costs."""
    lake, folder = scratch / "lake", scratch / "model"
    wikirecs(lake, "split", "--edits", log)
    fitting = wikirecs(lake, "publish", "--models", models)
    export = wikirecs(lake, "export", "model", "--models", models, "--to", folder)
    size = sum(path.stat().st_size for path in folder.rglob("*")) / 1e9
    everyone = wikirecs(
        lake, "recommend", "--all", "--models", models, "--to", scratch / "all.parquet"
    )
    serving, editors = measure(sys.executable, "-c", _SERVE, folder), everyone.json["editors"]
    loading, median, high, most = serving.json
    return (
        f"publish: {fitting.seconds:.1f} s, {fitting.gigabytes:.1f} GB\n"
        f"export model: {export.seconds:.1f} s, for a folder of {size:.2f} GB\n"
        f"wikirecs.load, with its imports: {loading:.2f} s\n"
        f"One editor: median {median:.1f} ms, 99% within {high:.1f} ms, at most {most:.0f} ms\n"
        f"recommend --all: {editors:,} editors in {everyone.seconds:.1f} s, which is "
        f"{editors / everyone.seconds:,.0f} a second, in {everyone.gigabytes:.1f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_options(parser)
    parser.add_argument("--models", default="ranker")
    options = parser.parse_args()
    with TemporaryDirectory() as warm, TemporaryDirectory() as scratch:
        # Kernels are compiled once after installing, which no later run pays for.
        publishing(simulated(20_000, 0, Path(warm)), Path(warm), options.models)
        print(publishing(log_of(options, Path(scratch)), Path(scratch), options.models))


if __name__ == "__main__":
    main()
