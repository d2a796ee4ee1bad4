"""What a run inherits from an earlier one, and what it says of that."""

from importlib import metadata

import pytest

from flows.runtime.inheritance import NoSource
from flows.runtime.plan import plan_for
from pipeline_config.experiment import Experiment
from tests.commands import sets

ONE = ["--models", "recent"]


def splits(run):
    return {row["split"] for row in run["scores"]}


def test_inherited_settings_are_printed_and_typed_ones_are_not(cli, log):
    first = cli("score", "--edits", log, *ONE, *sets(score__average="query", score__k=5))
    said = cli.call("score", *sets(score__k=7))[2].splitlines()[0]
    assert said == (
        f'Settings from run {first["run"]}: source.edits=["{log}"], models=["recent"], '
        'score.average="query"'
    )
    assert "Settings from" not in cli.call("score", "--edits", log, *ONE)[2]


def test_complete_settings_inherit_nothing(cli, log):
    cli("score", "--edits", log, *ONE, *sets(score__average="query"))
    plan = plan_for("run", Experiment(source={"edits": [str(log)]}), cli.lake)
    assert (plan.base, plan.settings.changes()) == (None, {"source": {"edits": [str(log)]}})
    with pytest.raises(NoSource):
        plan_for("run", Experiment(score={"k": 5}), cli.lake)


@pytest.mark.parametrize("command", ["score", "report", "audit", "run"])
def test_nothing_inherits_test_from_a_night(cli, log, command):
    night = cli("nightly", "--edits", log, *ONE)
    assert splits(cli("report", "--run", night["run"])) == splits(night) == {"test"}
    assert splits(cli(command)) == {"dev"}


def test_a_stage_inherits_a_test_that_was_asked_for(cli, log):
    cli("fit", "--edits", log, *ONE, "--test")
    assert (splits(cli("score")), splits(cli("run"))) == ({"test"}, {"dev"})


def test_the_version_is_the_package_s(cli):
    assert cli.text("--version").strip() == metadata.version("wikirecs") != "0.0.0"
