"""Nets that call for waiting, and positions in any unit."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gndsl
from gndsl.agents.wrappers.detours import Detours
from gndsl.agents.wrappers.revisits import RevisitPenalty
from gndsl.mdp.deadlines import time_may_help
from gndsl.training.contest import as_good
from gndsl.training.evaluation import Evaluation
from tests.agents.scripts import prepare, scripted
from tests.agents.test_getting_about import pursuing

LEFT, STAY, RIGHT = range(3)
HEAD = "net N\nspace { agent, home: point\nat_home, bus: bool }\n"
GO_HOME = HEAD + "goal Home when agent == home\nstart -> Home -> end"


class Street(gymnasium.Env):
    """Five cells, with home in the middle. A clock that nothing shows brings the bus."""

    action_space, observation_space = spaces.Discrete(3), spaces.Discrete(5)

    def __init__(self, unit):
        self.unit = unit

    def facts(self):
        places = {"agent": (self.cell * self.unit, 0), "home": (2 * self.unit, 0)}
        return places | {"at_home": self.cell == 2, "bus": self.time >= 60}

    def reset(self, *, seed=None, options=None):
        self.cell = self.time = 0
        return self.cell, self.facts()

    def step(self, action):
        self.cell, self.time = min(max(self.cell + int(action) - 1, 0), 4), self.time + 1
        return self.cell, 0.0, False, False, self.facts()


def street(unit=1, limit=80):
    return lambda: gymnasium.wrappers.TimeLimit(Street(unit), limit)


def trained(spec, tmp_path, env=None, **options):
    run = gndsl.train(gndsl.loads(HEAD + spec), env or street(), out=tmp_path, **options)
    return run.evaluate(episodes=1, weights="last"), run.status.best


@pytest.mark.parametrize("agent", ["gnet", "qrm"])
def test_a_table_waits_for_the_bus(agent, tmp_path):
    spec = "goal Stop when at_home\ngoal Board when bus and at_home keep at_home\n"
    spec += "start -> Stop -> Board -> end"
    result, _ = trained(spec, tmp_path, agent=agent, frames=8000)
    assert (result.success, result.steps) == (1, 60)


@pytest.mark.parametrize(
    ("cost", "rewards", "best"), [("reward -5", "", 0), ("", "rewards { step = at_home }", 79)]
)
def test_a_waiting_agent_does_not_set_off_a_costly_event(cost, rewards, best, tmp_path):
    spec = f"goal Home when at_home\nevent Left when not at_home {cost}\n{rewards}\n"
    result, _ = trained(spec + "start -> Home -> Left -> Home", tmp_path, frames=2000)
    assert result.mean_return == best


def test_validation_sits_out_a_long_wait(tmp_path):
    spec = "goal Late when steps >= 1300\nstart -> Late -> end"
    _, best = trained(spec, tmp_path, street(limit=1400), frames=64)
    assert (best.success, best.steps) == (1, 1300)


@pytest.mark.parametrize("agent", ["gnet", "qrm"])
@pytest.mark.parametrize(("when", "hurried"), [("at_home", True), ("steps > 50", False)])
def test_a_net_that_reads_steps_may_stand_still(agent, when, hurried):
    spec = f"{HEAD}goal A when {when} toward home\nstart -> A -> end"
    learner, _ = prepare(spec, street(), agent, table=False)
    kinds = {type(wrapper) for wrapper in learner.actor.wrappers}
    assert (RevisitPenalty in kinds) == hurried
    assert agent == "qrm" or (Detours in kinds) == hurried


def test_no_detour_begins_at_the_target():
    learner = scripted(GO_HOME, street(), "gnet", [RIGHT])
    detours, lane = Detours(learner.task, 1, patience=2), np.zeros(1, np.intp)
    now = learner.experience.replay.states(lane, lane + 1)
    found = [detours.redirect(pursuing(learner.task), lane, now) for _ in range(10)]
    assert all(points is None or np.isnan(points).all() for points in found)


@pytest.mark.parametrize("unit", [0.01, 1, 1000])
def test_a_step_is_measured_in_the_environments_own_unit(unit):
    learner, _ = prepare(GO_HOME, street(unit), "gnet")
    assert learner.task.interface.stride == pytest.approx(unit)


def test_a_huge_time_limit_gives_a_run_that_opens(tmp_path):
    options = {"settings": {"aids": False}, "frames": 2000, "out": tmp_path}
    gndsl.train(gndsl.loads(GO_HOME), street(limit=10**9), **options)
    assert gndsl.Run(tmp_path).folder.manifest.settings.time_limit == 1_000_000


def test_a_large_cost_of_failing_hides_no_difference_between_successes():
    learner, _ = prepare(GO_HOME + "\nrewards { fail = -100 }", street(), "gnet")
    ended = {"succeeded": 128, "failed": 0, "terminated": 0, "timed_out": 0}
    quick, rich = (
        Evaluation(episodes=128, success=1, steps=9, goals=1, **ended, score=s, mean_return=r)
        for s, r in [(0.95, 1), (0.9, 2)]
    )
    assert as_good(rich, quick, learner.task.prize)
    assert not as_good(quick, rich, learner.task.prize)


@pytest.mark.parametrize(
    ("net", "clause", "helps"),
    [
        ("avoid steps > 30", "", False),
        ("keep 30 >= steps", "", False),
        ("", "and not steps >= 30 avoid bus or steps > home.x", False),
        ("avoid steps < 30 and at_home", "", True),
        ("", "and 30 < steps", True),
        ("", "keep bus or not steps < 30", True),
        ("", "and steps == 30", True),
        ("", "avoid steps % 2 > 0", True),
        ("", "avoid steps > 2 * steps - 30", True),
    ],
)
def test_a_deadline_is_no_reason_to_wait(net, clause, helps):
    spec = f"{HEAD.replace('net N', f'net N {net}')}goal A when at_home {clause}\nstart -> A -> end"
    assert time_may_help(gndsl.compile(gndsl.loads(spec), "gnet")) == helps
