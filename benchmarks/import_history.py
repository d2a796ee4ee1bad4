"""Times the import of a simulated `mediawiki_history` dump against decompression alone.

python -m benchmarks.import_history [--events 300000] [--dump FILE.tsv.bz2]
"""

import argparse
import bz2
import random
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from wikirecs.sources.importing import import_file

ROUNDS = 3


def simulate(path: Path, events: int) -> None:
    """A dump in the layout of 70 fields, filled as densely as Wikimedia's rows are."""
    random.seed(0)
    words = ["".join(random.choices("etaoinshrdlu", k=random.randint(3, 9))) for _ in range(20_000)]

    def moment(seconds: int) -> str:
        return time.strftime("%Y-%m-%d %H:%M:%S.0", time.gmtime(1_200_000_000 + seconds))

    with bz2.open(path, "wt", encoding="utf-8") as file:
        for event in range(events):
            editor, page = int(random.random() ** 4 * 100_000) + 1, random.randrange(1, 5_000_000)
            name = f"{words[editor % 20_000].title()}{editor}"
            title = f"{words[page % 20_000].title()}_{words[page // 250]}"
            joined, created = moment(editor * 4_001), moment(page * 83)
            fields = [
                *("enwiki", "revision", "create", moment(500_000_000 + event // 2)),
                " ".join(random.choices(words, k=random.randint(0, 12))),
                *(editor, name, name, "", "", "extendedconfirmed", "extendedconfirmed", "", ""),
                *("true", "false", "false", "false", joined, joined, joined),
                *(random.randrange(100_000), random.randrange(10_000)),
                *(page, title, title, 0, "true", 0, "true", "false", "false", created, created),
                *(random.randrange(1_000), random.randrange(5_000_000), *[""] * 16),
                *(10**9 + event, random.randrange(10**9), "false", "", "false"),
                *(random.randrange(100_000), random.randint(-200, 500)),
                "".join(random.choices("0123456789abcdefghijklmnopqrstuvwxyz", k=31)),
                *("", "", "false", "", "false", "", "", "false", "false"),
                random.choice(["", "wikieditor", "mobile edit,mobile web edit"]),
            ]
            print(*fields, sep="\t", file=file)


def decompress(path: Path) -> None:
    with bz2.open(path) as file:
        while file.read(1 << 20):
            pass


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--dump", type=Path, help="a real dump to use instead")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        dump = options.dump or Path(folder, "simulated.tsv.bz2")
        if not options.dump:
            simulate(dump, options.events)
        print(f"{dump.name}: {dump.stat().st_size / 1e6:,.0f} MB, best of {ROUNDS} rounds")
        works = (lambda: decompress(dump), lambda: import_file(dump, Path(folder, "edits.parquet")))
        rounds = [[timed(work) for work in works] for _ in range(ROUNDS)]
    for clock, name in enumerate(["Elapsed", "CPU"]):
        alone, whole = (min(times[work][clock] for times in rounds) for work in (0, 1))
        print(f"{name}: decompression {alone:.2f} s, import {whole:.2f} s, {whole / alone:.2f}×")


if __name__ == "__main__":
    main()
