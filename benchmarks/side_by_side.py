"""WikiRecs and the peer on one log, one after the other: seconds, memory, scores and ratios.

Both run the eight baselines under the `last` protocol with the study's settings. WikiRecs starts
from an empty lake, and also stores every stage, computes intervals and writes the report.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measuring import EIGHT, add_log_options, log_of, measure, warm_up, wikirecs
from flows.cli.terminal import columns


def peer_stage(step: dict[str, Any]) -> str:
    """The peer's name for one of our steps."""
    if step["model"] in ("bm25", "als"):
        return f"{step['model']} {step['stage']}"
    return (
        "simple models" if step["model"] else {"import": "clean"}.get(step["stage"], step["stage"])
    )


def main(options: argparse.Namespace, scratch: Path) -> None:
    log, lake = log_of(options, scratch), scratch / "lake"
    warm_up(scratch)
    ours = wikirecs(lake, "run", "study", "--edits", log, *EIGHT)
    peer = measure(sys.executable, Path(__file__).with_name("peer.py"), log, "--drop-top-pages", 20)

    our_seconds: Counter[str] = Counter()
    for step in ours.json["stages"]:
        our_seconds[peer_stage(step)] += step["seconds"]
    peer_seconds = Counter(peer.json["seconds"])
    peer_seconds["score"] += peer_seconds.pop("interleave")
    figures: list[tuple[str, float, float]] = [
        (f"{stage}, s", peer_seconds[stage], our_seconds[stage]) for stage in our_seconds
    ]
    figures += [("total with start-up, s", peer.seconds, ours.seconds)]
    figures += [("peak memory, GB", peer.gigabytes, ours.gigabytes)]
    rows = [[name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.1f}×" if a else ""] for name, a, b in figures]
    print(columns([["", "Peer", "WikiRecs", "Ratio"], *rows]), end="\n\n")

    theirs = {(s["model"], s["subset"], s["metric"]): s["value"] for s in peer.json["scores"]}
    scores = [
        [
            s["model"],
            s["subset"],
            f"{theirs[s['model'], s['subset'], 'recall']:.4f}",
            f"{s['value']:.4f}",
        ]
        for s in ours.json["scores"]
        if s["metric"] == "recall" and s["subset"] != "all" and s["queries"]
    ]
    print(columns([["Recall@20", "", "Peer", "WikiRecs"], *scores]), end="\n\n")

    lists = scratch / "lists.csv"
    wikirecs(lake, "score", "--models", "recent")
    wikirecs(lake, "export", "lists", "--to", lists)
    further = {
        "unchanged rerun": wikirecs(lake, "run", "study", "--edits", log, *EIGHT),
        "one more file of lists": wikirecs(lake, "score", "--lists", lists),
        "the default run, with the ranker": wikirecs(scratch / "default", "run", "--edits", log),
        "--help": measure(sys.executable, "-m", "flows", "--help"),
        "the time protocol, from an empty lake": wikirecs(
            scratch / "time", "run", "study", "--edits", log, *EIGHT, "--set", "split.protocol=time"
        ),
    }
    print(
        columns(
            [[name, f"{m.seconds:.2f} s", f"{m.gigabytes:.2f} GB"] for name, m in further.items()]
        )
    )
    print(f"The report has {Path(ours.json['report']).stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_options(parser)
    with TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
