"""What holds for every agent."""

import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

import gndsl
from gndsl_compiler.resources import bundled
from tests.agents.scripts import play, policy, prepare
from tests.support.toys import THERE_AND_BACK, Corridor, corridor

LIGHT = {"hidden": 32, "batch": 64, "frames_per_update": 32, "warm_up": 512}
TARGETS = {"gnet": "gnet", "gnet-no-ga": "gnet", "daqn": "daqn", "qrm": "qrm"}
CHOICE = """
net Choice
space { left, right: bool }
goal Right when right
goal Left when left reward 3
start -> Right | Left -> end
"""

every_agent = pytest.mark.parametrize("agent", TARGETS)
both_kinds = pytest.mark.parametrize("table", [True, False])


@every_agent
@both_kinds
def test_it_solves_a_toy_from_its_own_target(agent, table, tmp_path):
    net = gndsl.loads(THERE_AND_BACK)
    settings = {} if table else {**LIGHT, "table": False}
    frames = 1000 if table else 6000
    gndsl.train(net, corridor, agent=agent, settings=settings, frames=frames, out=tmp_path)
    assert json.loads((tmp_path / "plan.json").read_text())["target"] == TARGETS[agent]
    assert gndsl.Run(tmp_path).folder.manifest.settings.table == table
    for copy in (tmp_path / "spec").iterdir():
        copy.unlink()
    assert gndsl.Run(tmp_path).evaluate(corridor, episodes=1).steps == 9
    env = corridor()
    loaded, goals = gndsl.load_agent(tmp_path, env), []
    action = loaded.start(*env.reset())
    for _ in range(9):
        goals.append(loaded.goal)
        action = loaded.step(*env.step(action))
    assert (loaded.status, goals) == ("succeeded", ["Right"] * 3 + ["Left"] * 6)


@every_agent
def test_it_takes_the_better_paid_branch(agent, tmp_path):
    run = gndsl.train(gndsl.loads(CHOICE), corridor, agent=agent, frames=1000, out=tmp_path)
    assert run.evaluate(episodes=1, weights="last").mean_return == 4


@every_agent
@both_kinds
def test_a_restored_learner_goes_on_exactly_as_the_saved_one(agent, table):
    settings = {**LIGHT, "table": table, "lanes": 8, "warm_up": 64, "selector_warm_up": 0}
    (saved, source), (restored, _) = (
        prepare(CHOICE, corridor, agent, seed=seed, **settings) for seed in (1, 2)
    )
    play(saved, source, 30)
    restored.restore(safetensors.numpy.load(safetensors.numpy.save(saved.state())))
    for learner in (saved, restored):
        play(learner, source, 40)
    np.testing.assert_equal(saved.state(), restored.state())


def test_the_baselines_are_shown_positions_and_no_flags():
    spec = (bundled("examples") / "two_keys.gnet").read_text()
    noticed = {}
    for agent in TARGETS:
        learner, source = prepare(spec, "two-keys", agent, lanes=1)
        at, columns = play(learner, source, 0).now, learner.task.rule.layout.columns

        def shown(at, learner=learner, agent=agent):
            if agent == "qrm":
                return policy(learner).values.encode(at).inputs
            return policy(learner).controller.encode(at, np.zeros(1, int)).inputs

        noticed[agent] = set()
        for feature in ("green_open", "exit"):
            changed = at._replace(rows=at.rows.copy())
            changed.rows[:, columns[feature]] += 1
            if (shown(changed) != shown(at)).any():
                noticed[agent].add(feature)
    assert noticed == {agent: {"exit"} for agent in TARGETS} | {"gnet": {"exit", "green_open"}}


def test_daqn_chooses_by_progress_alone():
    learner, source = prepare(CHOICE, corridor, "daqn", table=False, warm_up=10**6)
    now = play(learner, source, 20).now
    assert len(np.unique(now.observation)) > 1
    scores = policy(learner).selector.q.scores(policy(learner).selector.encode(now))
    assert (scores == scores[0]).all()
    assert scores[0, 1] > scores[0, 0] > 0


class Noisy(Corridor):
    def step(self, action):
        *result, info = super().step(action)
        return *result, info | {"noise": self.np_random.random()}


@pytest.mark.parametrize(
    ("old", "new"),
    [("bool }", "bool\nnoise: float }"), ("when left", "when left avoid steps > 30")],
)
def test_features_that_multiply_the_states_get_a_network(old, new, tmp_path):
    net = gndsl.loads(THERE_AND_BACK.replace(old, new))
    run = gndsl.train(net, lambda: TimeLimit(Noisy(), 40), frames=1000, out=tmp_path)
    assert (run.folder.manifest.settings.table, run.status.frames) == (False, 1000)


def test_a_table_is_refused_for_real_numbers():
    with pytest.raises(gndsl.GndslError, match="discrete spaces"):
        gndsl.train(bundled("examples") / "mountain_car.gnet", settings={"table": True})


VIEWS = {
    "box": (spaces.Box(0, 6, (1, 1)), lambda cell: np.full((1, 1), cell, np.float32)),
    "dict": (
        spaces.Dict(cell=spaces.Discrete(7, start=-3), bits=spaces.MultiBinary(2)),
        lambda cell: {"cell": cell - 3, "bits": np.ones(2, np.int8)},
    ),
    "tuple": (spaces.Tuple([spaces.Discrete(4)] * 2), lambda cell: divmod(cell, 2)),
    "image": (
        spaces.Box(0, 255, (16, 16), np.uint8),
        lambda c: np.full((16, 16), 40 * c, np.uint8),
    ),
}


@pytest.mark.parametrize(("view", "agent"), [*zip(VIEWS, reversed(TARGETS), strict=True)])
def test_any_observation_and_any_first_action_will_do(view, agent, tmp_path):
    def make():
        env = gymnasium.wrappers.TransformObservation(corridor(), VIEWS[view][1], VIEWS[view][0])
        return gymnasium.wrappers.TransformAction(env, lambda a: a - 5, spaces.Discrete(2, start=5))

    net = gndsl.loads(THERE_AND_BACK)
    run = gndsl.train(net, make, agent=agent, settings=LIGHT, frames=5000, out=tmp_path)
    assert run.evaluate(episodes=1).success == 1


def test_a_table_weighs_slippery_ice(tmp_path):
    run = gndsl.train(bundled("examples") / "frozen_lake.gnet", frames=12_000, out=tmp_path)
    assert run.evaluate(episodes=200).success > 0.6


def test_held_random_actions_climb_a_slope_that_fresh_ones_miss():
    spec = (bundled("examples") / "mountain_car.gnet").read_text()
    reached = []
    for settings in ({}, {"persistence": 1}):
        learner, source = prepare(spec, "MountainCar-v0", "gnet", warm_up=10**6, **settings)
        play(learner, source, 200)
        reached.append(learner.success_rates()["BackUp"])
    assert reached[0] > 0.5 > reached[1]


def test_the_manual_lists_every_setting():
    page = (Path(__file__).parents[2] / "docs/agents.md").read_text(encoding="utf-8")
    table = page.partition("## Settings")[2].partition("Some defaults")[0]
    first_cells = "".join(re.findall(r"(?m)^\|[^|]*", table))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(gndsl.Settings.model_fields)
