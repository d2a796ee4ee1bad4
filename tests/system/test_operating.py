"""An operator adjusts things in the Prefect UI: forms, the schedule, and several runs at once."""

import pytest

from tests.commands import sets
from tests.services import deployments_of, eventually, finished
from tests.support import simulated_frame
from tests.system.served import serving

pytestmark = pytest.mark.system

OPTIONS = ["--edits", "log.csv", "--models", "frequent", *sets(clean__min_visits=3)]


def test_forms_run_what_they_show_and_stages_take_the_ui_s_names(tmp_path):
    with serving(tmp_path, *OPTIONS) as served:
        client = served.client
        first = finished(client, served.start("fit", run="latest\n", models="recent, frequent\n"))
        assert served.record(first).settings["clean"] == {"min_visits": 3}
        eventually(lambda: [line for _, line in served.logs(first) if "timestamp" in line], 30)

        with served.page() as page:
            page.get_by_role("link", name="pipeline", exact=True).click()
            page.get_by_role("button", name="Run", exact=True).click()
            page.get_by_text("Custom run").click()
            for shown, typed in {
                str(tmp_path / "log.csv"): "",
                "frequent": "recent, popularity\n",
                "20": "5, 10\n",
                "clean.min_visits = 3": "clean.min_visits = 4\n",
            }.items():
                page.locator("textarea").get_by_text(shown, exact=True).fill(typed)
            with page.expect_response("**/create_flow_run") as reply:
                page.get_by_role("button", name="Submit").click()
            assert reply.value.ok, reply.value.text()
            run = finished(client, client.read_flow_run(reply.value.json()["id"]))
        assert served.record(run).settings == {
            "source": {"edits": [str(tmp_path / "log.csv")]},
            "models": ["recent", "popularity"],
            "score": {"k": [5, 10]},
            "clean": {"min_visits": 4},
        }
        for name in (first.name, str(first.id)):
            later = finished(client, served.start("split", run=name))
            assert served.record(later).outputs("split") == served.record(first).outputs("split")


def test_an_edited_schedule_runs_the_served_settings_and_survives_a_restart(tmp_path):
    def schedule(served):
        (found,) = deployments_of(served.client)["nightly"].schedules
        return found

    with serving(tmp_path, *OPTIONS) as served:
        log = simulated_frame()
        log[log["timestamp"] < log["timestamp"].quantile(0.9)].to_csv(tmp_path / "log.csv")
        served.run("nightly", *OPTIONS)
        log.to_csv(tmp_path / "log.csv")
        served.run("run", "--edits", "log.csv", "--models", "popularity")
        with served.page() as page:
            page.get_by_role("link", name="nightly", exact=True).click()
            page.get_by_role("button", name="Open menu").last.click()
            page.get_by_role("menuitem", name="Edit").click()
            page.get_by_role("dialog").get_by_role("textbox").first.fill("* * * * *")
            with page.expect_response("**/schedules/*"):
                page.get_by_role("button", name="Save").click()
        night = eventually(
            lambda: next(
                (r for r in served.client.read_flow_runs() if r.auto_scheduled and r.start_time),
                None,
            )
        )
        edited = schedule(served)
        served.client.update_deployment_schedule(edited.deployment_id, edited.id, active=False)
        settings = served.record(finished(served.client, night)).settings
        assert (settings["models"], settings["clean"]) == (
            ["frequent", "recent"],
            {"min_visits": 3},
        )
        shown = served.artifacts(night)
        assert "Scores on test" in shown["scores"]
        assert all(text in shown["night"] for text in ("Test period", "| Change |", "![The trend]"))
        login = served.login
    with serving(tmp_path, *OPTIONS) as served:
        kept = schedule(served)
        assert (kept.schedule.cron, kept.active, served.login) == ("* * * * *", False, login)
    with serving(tmp_path, *OPTIONS, *sets(nightly__cron="0 4 1 1 *")) as served:
        assert (schedule(served).schedule.cron, schedule(served).active) == ("0 4 1 1 *", True)


def test_runs_wait_their_turn_but_a_night_does_not_wait_for_ever(tmp_path):
    with serving(tmp_path, *OPTIONS, *sets(nightly__wait_minutes=0.05)) as served:
        first = served.start("fit", models="own.py:Stalls")
        served.stalled()
        second = served.start("clean")
        night = finished(served.client, served.start("nightly"))
        assert night.state_name == "Completed"
        eventually(lambda: "starts beside it" in str(served.logs(night)), 30)
        assert served.client.read_flow_run(second.id).state.is_scheduled()
        (tmp_path / "resumed").touch()
        first, second = (finished(served.client, run) for run in (first, second))
        assert first.end_time < second.start_time
