"""Calling `wikirecs` as a user does."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from flows.cli.app import main
from tests.support import ROOT

WIKIRECS = [sys.executable, "-m", "flows"]


@dataclass
class Commands:
    lake: Path
    capsys: object

    def call(self, *arguments):
        """The exit status, standard output and standard error."""
        self.capsys.readouterr()
        lake = [] if "--lake" in arguments else ["--lake", str(self.lake)]
        return main([*map(str, arguments), *lake]), *self.capsys.readouterr()

    def text(self, *arguments, status=0):
        found, out, err = self.call(*arguments)
        assert found == status, out + err
        return out

    def __call__(self, *arguments, status=0):
        return json.loads(self.text(*arguments, "--json", status=status))

    def error(self, *arguments):
        """The one message of a refusal."""
        status, out, err = self.call(*arguments)
        assert (status, out, ("\n" + err).count("\nError: ")) == (2, "", 1), err
        assert not list(self.lake.glob(".work/*"))
        return err[err.index("Error: ") :]


def environment(**more):
    return {**os.environ, "PYTHONPATH": str(ROOT), **more}


def in_new_process(*arguments, status=0, cwd=None, **variables):
    command = [*WIKIRECS, *map(str, arguments), "--json"]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=environment(**variables)
    )
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if done.stdout else done.stderr


def computed(run):
    """The steps that were not cached, such as `fit bm25`."""
    return [f"{s['stage']} {s['model'] or ''}".strip() for s in run["stages"] if not s["cached"]]


def version(run, stage, model=None):
    return next(s["version"] for s in run["stages"] if (s["stage"], s["model"]) == (stage, model))


def score(run, model, subset="all", metric="recall"):
    (row,) = (
        s
        for s in run["scores"]
        if (s["model"], s["subset"], s["metric"]) == (model, subset, metric)
    )
    return row


def sets(**settings):
    """`sets(score__k=5)` is `--set score.k=5`."""
    return [
        w
        for name, value in settings.items()
        for w in ("--set", f"{name.replace('__', '.')}={value}")
    ]
