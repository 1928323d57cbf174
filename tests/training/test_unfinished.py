"""Episodes that do not reach `end`: who ended them, and what paid more."""

import itertools
import shutil
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from gymnasium import spaces

import gndsl
from gndsl.agents.base import Policy
from gndsl.cli import main
from gndsl.mdp.product import Ending
from gndsl.training.episodes import Episodes
from gndsl.training.evaluation import evaluate
from gndsl.worlds.adapter import Adapter
from gndsl.worlds.opening import open_world
from tests.stored.test_format_1 import STORED
from tests.support.toys import Corridor, make_task

LIMIT = 100


class Kettle(gymnasium.Env):
    """Counts its steps, whatever the action. It boils at `boils`, or at its seed."""

    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, boils=None):
        self.boils = boils

    def reset(self, *, seed=None, options=None):
        self.left = self.boils or seed
        return 0, {"left": self.left}

    def step(self, action):
        self.left -= 1
        return 0, 0.0, False, False, {"left": self.left}


class Idle(Policy):
    def __init__(self):
        self.endings = set()

    def act(self, lanes, now):
        return np.zeros(len(lanes), np.intp)

    def observe(self, lanes, before, actions, step):
        self.endings.update(step.ending.tolist())

    begin = goal = weights = load_weights = lambda *_: None


BOIL = "net Boil\nspace { left: int }\ngoal Hot when left == 0\nstart -> Hot -> end\n"


def kettles(text):
    task, source = make_task(text, lambda: gymnasium.wrappers.TimeLimit(Kettle(), LIMIT))
    task.interface = task.interface.model_copy(update={"reach": 1, "lanes": 1})
    return task, closing(open_world(source, task.plan.space, task.interface))


def outcomes(seeds, text=BOIL, patience=1, policy=None):
    task, opened = kettles(text)
    with opened as world:
        runner, ended = Episodes(world, task, policy or Idle(), seeds, patience), []
        while runner.running:
            ended += runner.step()
    return [(episode.outcome, episode.steps) for episode in ended]


def test_a_hopeless_episode_is_abandoned_but_some_are_played_out():
    policy = Idle()
    ended = outcomes([999] * 17, policy=policy)
    assert ended == [("timed_out", LIMIT), *[("abandoned", LIMIT // 4)] * 15, ("timed_out", LIMIT)]
    assert policy.endings == {Ending.NONE, Ending.TIMED_OUT}
    assert outcomes([999] * 2, patience=0) == [("timed_out", LIMIT)] * 2


def test_patience_grows_with_a_late_success_and_shrinks_with_early_ones():
    assert outcomes([60, 80, 100]) == [("succeeded", steps) for steps in (60, 80, 100)]
    assert outcomes([60, *[5] * 14, 60])[-1] == ("abandoned", LIMIT // 4)


def test_a_step_that_pays_is_progress():
    text = BOIL + "rewards { step = left == 70 or left == 50 or left == 30 or left == 10 }"
    assert outcomes([5, 90], text)[1] == ("succeeded", 90)
    assert outcomes([5, 90], BOIL + "rewards { step = -1 }")[1] == ("abandoned", LIMIT // 4)


def test_an_evaluation_has_each_episode_in_order_of_seed():
    task, source = make_task(BOIL, lambda: gymnasium.wrappers.TimeLimit(Kettle(), LIMIT))
    with closing(open_world(source, task.plan.space, task.interface)) as world:
        result = evaluate(world, task, Idle(), [200, 7, 3])
    played = [(episode.seed, episode.steps, episode.payoff) for episode in result.played]
    assert played == [(3, 3, 1), (7, 7, 1), (200, LIMIT, 0)]


def test_a_goal_that_only_validation_lives_to_see_is_not_called_never_true(tmp_path):
    gymnasium.register("Kettle-v0", Kettle, max_episode_steps=200, kwargs={"boils": 180})
    spec, run = tmp_path / "n.gnet", tmp_path / "run"
    spec.write_text(BOIL.replace("left: int", 'left: int; hot: bool from "info.left"'))
    arguments = ["train", spec, "--env", "Kettle-v0", "--frames", 100, "--out", run]
    said = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).output
    assert ("success 100.0%" in said, gndsl.Run(run).evaluate(episodes=2).success) == (True, 1)
    assert "never true" not in said + gndsl.report(run)


def test_abandoned_episodes_are_counted_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(Adapter, "reach", lambda _: 1.0)

    def cold():
        return gymnasium.wrappers.TimeLimit(Kettle(10**6), LIMIT)

    settings = {"lanes": 2, "hidden": 8, "frames_per_update": 1e5}
    run = gndsl.train(gndsl.loads(BOIL), cold, frames=150, settings=settings, out=tmp_path)
    endings = run.status.diagnosis.endings
    assert (endings["timed_out"], endings["abandoned"] > 0) == (0, True)
    with run.folder.metrics() as rows:
        assert {name: rows[-1][f"training_{name}"] for name in endings} == endings


def test_a_released_run_gains_the_new_columns_when_it_goes_on(tmp_path):
    folder = shutil.copytree(STORED / "table", tmp_path / "run")
    with gndsl.Run(folder).folder.metrics() as rows:
        first = rows[0]
    assert "Cut short by gndsl" in gndsl.report(folder)
    with gndsl.train(None, out=folder, resume=True, frames=1520).folder.metrics() as rows:
        assert {name: rows[0][name] for name in first} == pytest.approx(first, nan_ok=True)
        assert rows[-1]["training_abandoned"] == 0
    assert "Cut short by gndsl" in gndsl.report(folder)


class Icy(Corridor):
    """Cell 5 gives way now and then."""

    def step(self, action):
        *result, info = super().step(action)
        return *result, info | {"sunk": self.cell == 5 and self.np_random.random() < 0.2}


def explained(text, tmp_path):
    space = 'net N\nspace {\n left, right, sunk: bool\n cell: int from "obs"\n}\n'
    run = gndsl.train(
        gndsl.loads(space + text),
        lambda: gymnasium.wrappers.TimeLimit(Icy(), 20),
        agent="qrm",
        frames=4000,
        out=tmp_path,
    )
    return run, run.status.diagnosis


OUT = "goal Out when right"
GO = "start -> Out -> end"
RIVALS = {
    "Failing early pays more": f"{OUT} avoid cell == 2\n{GO}\nrewards {{ step = -1 }}",
    "The step reward pays more": f"{OUT}\n{GO}\nrewards {{ step = left }}",
    "The loop through Lap pays more": (
        f"{OUT}\nevent Lap when left reward 1\n{GO}\nstart -> Lap -> Lap\nLap -> Out"
    ),
    "Bribe pays more": (
        f"{OUT}\nevent Bribe when left reward 5\ngoal Never when cell > 9\n{GO}\n"
        "start -> Bribe -> Never -> end"
    ),
    "not worth the risk": f"{OUT} avoid sunk\n{GO}\nrewards {{ fail = -100 }}",
    "costs outweigh": f"{OUT}\n{GO}\nrewards {{ step = -5 * (cell == 5) }}",
}


@pytest.mark.parametrize("words", RIVALS)
def test_it_says_what_pays_more_than_finishing(words, tmp_path):
    run, diagnosis = explained(RIVALS[words], tmp_path)
    assert (run.status.best.success, diagnosis.stuck) == (0, None)
    assert diagnosis.incentive.unfinished > diagnosis.incentive.finished
    said = " ".join(diagnosis.problems(run.folder.plan))
    assert (words in said, "stuck on" in said) == (True, False)
    if diagnosis.incentive.kind == "loop":
        resumed = gndsl.train(None, run.trained_on.env, out=tmp_path, resume=True)
        assert resumed.status.diagnosis.incentive == diagnosis.incentive
        assert words in gndsl.report(run)


def test_with_no_finish_to_compare_it_says_what_may_pay_more(tmp_path):
    text = f"goal Out when cell > 9 avoid left\n{GO}\nrewards {{ step = -1 }}"
    run, diagnosis = explained(text, tmp_path)
    first, second = diagnosis.problems(run.folder.plan)
    assert first.startswith("Failing early may pay more than finishing")
    assert second == "Never true so far: Out."


@pytest.mark.parametrize(
    ("guard", "rewards"),
    list(itertools.product(["", "avoid left"], ["fail = -1", "step = -0.01, fail = -1"])),
)
def test_a_goal_out_of_reach_is_not_put_down_to_the_rewards(guard, rewards, tmp_path):
    text = f"goal Out when cell > 9 {guard}\n{GO}\nrewards {{ {rewards} }}"
    _, diagnosis = explained(text, tmp_path)
    assert (diagnosis.stuck, diagnosis.incentive) == ("Out", None)
