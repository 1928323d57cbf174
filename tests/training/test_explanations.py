import csv
import logging

import gymnasium
import pytest
from click.testing import CliRunner
from gymnasium.wrappers import TimeLimit
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gndsl
from gndsl.cli import main
from gndsl.training.events import EventLog
from tests.support.toys import Corridor, corridor

HARDLY_LEARNING = {"hidden": 8, "frames_per_update": 1e5}
SPACE = 'net N\nspace {\n left, right: bool\n cell: int from "obs"\n}\n'
IMPOSSIBLE = f"{SPACE}goal Right when right\ngoal Far when cell > 9\nstart -> Right -> Far -> end"
BOTH = f"{SPACE}goal Right when right\ngoal Left when left\nstart -> Right -> Left -> end"


class Judged(Corridor):
    """Ends at the right, and says so in one of several ways."""

    def __init__(self, step=0.0, last=0.0, flag=None):
        super().__init__(ends_at=6)
        self.pay, self.flag = (step, last), flag

    def step(self, action):
        cell, _, ended, _, info = super().step(action)
        if self.flag is not None:
            info["is_success"] = ended and self.flag
        return cell, self.pay[ended], ended, False, info


def train(text, env, out):
    return gndsl.train(gndsl.loads(text), env, frames=3500, settings=HARDLY_LEARNING, out=out)


def last_metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return {name: float(value) for name, value in list(csv.DictReader(file))[-1].items()}


def test_the_summary_names_a_predicate_that_was_never_true(tmp_path):
    spec, run = tmp_path / "n.gnet", tmp_path / "run"
    spec.write_text(IMPOSSIBLE)
    gymnasium.register("Explained-v0", corridor)
    arguments = ["train", spec, "--env", "Explained-v0", "--frames", 7000, "--out", run]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert "stuck on Far. Its predicate, `cell > 9`, was never true" in result.stdout
    assert "0 succeeded, 0 failed a guard, 0 were ended by the environment" in result.stdout
    row = last_metrics(run)
    assert [row[f"{what}_Far"] for what in ("stuck", "ever_true")] == [1, 0]
    assert [row[f"{what}_Right"] for what in ("stuck", "ever_true")] == [0, 1]


def test_a_predicate_that_holds_only_out_of_turn_has_been_true(tmp_path):
    text = BOTH.replace("when left", "when steps == 1")
    text = text.replace("when right", "when steps == 2")
    run = train(text, corridor, tmp_path)
    assert (run.status.diagnosis.stuck, run.status.diagnosis.ever_true["Left"]) == ("Left", True)
    assert "has been true" in run.status.diagnosis.problems(run.folder.plan)[0]


def test_an_unused_way_is_not_blamed_for_a_later_goal(tmp_path):
    goals = "goal Odd when cell < 0\ngoal Any when steps > 3\ngoal Far when cell > 9"
    run = train(f"{SPACE}{goals}\nstart -> Odd | Any -> Far -> end", corridor, tmp_path)
    assert run.status.diagnosis.stuck == "Far"


def test_an_optional_goal_is_not_blamed(tmp_path):
    goals = "goal Extra when cell < 0 after start\ngoal Far when cell > 9 after start"
    run = train(f"{SPACE}{goals}\nend after Far", corridor, tmp_path)
    assert run.status.diagnosis.stuck == "Far"


def test_the_ways_to_end_are_counted_apart(tmp_path):
    text = f"{SPACE}goal Wait when cell == 5 and steps > 4 avoid left\nstart -> Wait -> end"
    status = train(text, lambda: TimeLimit(Judged(), 8), tmp_path).status
    endings = status.diagnosis.endings
    assert sum(endings.values()) == status.episodes
    assert [name for name, count in endings.items() if not count] == ["abandoned"]
    assert last_metrics(tmp_path)["training_failed"] == endings["failed"]


@pytest.mark.parametrize(
    ("verdict", "success"),
    [
        ({"last": 1.0}, True),
        ({"flag": True}, True),
        ({"last": 1.0, "flag": False}, False),
        ({"last": -1.0}, False),
        ({"last": 1.0, "step": 1.0}, False),
    ],
)
def test_it_says_when_only_the_environment_reports_success(verdict, success, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        diagnosis = train(BOTH, lambda: TimeLimit(Judged(**verdict), 20), tmp_path).status.diagnosis
    assert diagnosis.endings["terminated"] > 0
    assert diagnosis.env_only_successes == success * diagnosis.endings["terminated"]
    assert ("environment reported success" in caplog.text) == success


@pytest.mark.parametrize("flow", ["start -> Now -> end", "start -> Now -> Now"])
def test_nothing_is_said_when_all_is_well(flow, tmp_path):
    run = train(f"{SPACE}goal Now when steps > 0\n{flow}", lambda: Judged(last=1.0), tmp_path)
    assert run.status.diagnosis.problems(run.folder.plan) == []


def test_tensorboard_reads_what_the_csv_holds(tmp_path):
    train(BOTH, corridor, tmp_path)
    events, row = EventAccumulator(str(tmp_path)).Reload(), last_metrics(tmp_path)
    for tag in ("validation/return", "goal/Right", "training/timed_out", "ever_true/Left"):
        points = events.Scalars(tag)
        assert [point.step for point in points] == [3072, 3500]
        assert points[-1].value == pytest.approx(row[tag.replace("/", "_")], abs=1e-5)


def test_tensorboard_can_follow_a_long_run(tmp_path):
    log, reader = EventLog(tmp_path), EventAccumulator(str(tmp_path))
    for seconds in (1, 40, 80):
        log.add({"frames": 10 * seconds, "seconds": seconds, "goal_鍵": 0.5})
        reader.Reload()
    assert [point.step for point in reader.Scalars("goal/鍵")] == [10, 400, 800]
