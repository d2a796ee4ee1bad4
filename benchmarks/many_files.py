"""The same rows as one file and as many: `python -m benchmarks.many_files LOG.csv`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import warm_up, wikirecs

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--files", type=int, default=2000)
    options = parser.parse_args()
    rows = pd.read_csv(options.log, dtype=str, keep_default_na=False)
    with TemporaryDirectory() as name:
        warm_up(scratch := Path(name))
        for count in (1, options.files):
            (folder := scratch / str(count)).mkdir()
            for number, part in enumerate(np.array_split(np.arange(len(rows)), count)):
                rows.iloc[part].to_csv(folder / f"{number:06}.csv", index=False)
            run = wikirecs(scratch / f"lake{count}", "run", "--edits", folder, "--models", "recent")
            print(f"{count:,} files: {run.seconds:.1f} s")
