"""Every kind of action space, as one integer."""

import random
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gndsl
from gndsl.training.playback import play
from gndsl.worlds import actions as rules
from gndsl.worlds.actions import Actions
from gndsl.worlds.checking import check_in
from gndsl.worlds.listing import list_facts
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.workers import WorkerWorld
from gndsl.worlds.world import World

NET = gndsl.loads(
    'net N\nspace { sum: float from "obs[0]" }\ngoal A when sum > 3\nstart -> A -> end'
)
SPACES = {
    "line": (spaces.Box(-2, 2, (1,)), 9, ()),
    "scalar": (spaces.Box(0, 1, ()), 9, ()),
    "plane": (spaces.Box(-1, 1, (2,), np.float64), 9, ()),
    "matrix": (spaces.Box(-0.4, 0.4, (2, 3)), 18, (3,) * 6),
    "fixed": (spaces.Box(np.float32([0, 1]), np.float32([1, 1])), 3, ()),
    "whole": (spaces.Box(-2, 2, (2,), np.int8), 25, ()),
    "wide": (spaces.Box(0, 255, (4,), np.uint8), 12, (3,) * 4),
    "few": (spaces.MultiDiscrete([2, 3], start=[-1, 5]), 6, ()),
    "many": (spaces.MultiDiscrete([[4, 3], [2, 5]], start=[[1, 1], [0, -2]]), 14, (4, 3, 2, 5)),
    "buttons": (spaces.MultiBinary(62), 124, (2,) * 62),
    "mixed": (
        spaces.Dict(gear=spaces.Discrete(4, start=1), pedals=spaces.Tuple([spaces.Box(0, 1)] * 2)),
        10,
        (4, 3, 3),
    ),
}


class Strict(gymnasium.Env):
    """Adds up its actions, and refuses any that is not of its space or that its mask forbids."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, space, mask=None):
        self.action_space, self._mask = space, mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sum, self.steps = np.zeros(1, np.float32), 0
        return self.sum, self._info()

    def _info(self):
        return {} if self._mask is None else {"action_mask": self._mask}

    def step(self, action):
        assert action in self.action_space
        flat = spaces.flatten(self.action_space, action)
        if self._mask is not None:
            assert np.hstack(self._mask)[flat == 1].all()
        self.sum, self.steps = self.sum + np.float32(flat.sum()), self.steps + 1
        return self.sum, 0.0, False, self.steps >= 8, self._info()


def strict(space, mask=None):
    return Source(Strict, {"space": space, "mask": mask})


@pytest.mark.parametrize(("space", "names", "dimensions"), SPACES.values(), ids=SPACES)
def test_every_tool_plays_members_of_the_space(space, names, dimensions):
    found = survey(strict(space), NET)
    assert (len(set(found.actions)), found.dimensions) == (names, dimensions)
    assert list_facts(strict(space))
    assert all(one.severity != "error" for one in check_in(strict(space), NET))


def test_an_action_is_the_joint_index_in_a_worker_too():
    space = SPACES["matrix"][0]
    choices = np.array([[0, 1, 2, 2, 2, 2], [1, 0, 0, 1, 1, 1]])
    found = survey(strict(space), NET)
    joint = np.ravel_multi_index(choices.T, found.dimensions)
    played = Actions(space).env_action(int(joint[0]))
    assert played.dtype == np.float32
    assert np.allclose(played, [[-0.4, 0, 0.4], [0.4, 0.4, 0.4]])
    for kind in (World, WorkerWorld):
        with closing(kind(strict(space), NET.space, found)) as world:
            world.reset(np.array([0, 8]), [0, 1])
            world.send(np.array([0, 8]), joint)
            frames = world.receive()[0]
        assert np.allclose(frames.features[:, 0], [1.2, -0.8])
        assert frames.action_mask.shape == (2, 18) and frames.action_mask.all()


@pytest.mark.parametrize("join", [tuple, np.hstack])
@pytest.mark.parametrize(
    ("rows", "offered"),
    [
        ([[0, 1], [1, 0, 1]], [0, 0, 0, 1, 0, 1]),
        ([[0, 1, 1], [1] * 4, [0, 0, 1]], [0, 1, 1, 1, 1, 1, 1, 0, 0, 1]),
    ],
)
def test_each_dimension_has_its_own_mask(rows, offered, join):
    source = strict(spaces.MultiDiscrete([len(row) for row in rows]), join(as_masks(rows)))
    with closing(World(source, NET.space, survey(source, NET))) as world:
        assert world.reset(np.arange(1), [0])[0].action_mask[0].tolist() == offered
    assert list_facts(source)


def as_masks(rows):
    return [np.array(row, np.int8) for row in rows]


def test_a_dimension_with_no_legal_choice_leaves_no_action():
    with pytest.raises(gndsl.GndslError, match="no action after a reset"):
        survey(strict(spaces.MultiDiscrete([6, 6]), [1] * 6 + [0] * 6), NET)


def test_random_play_reaches_every_legal_action():
    actions, rng = Actions(spaces.MultiDiscrete([6, 6])), random.Random(0)
    mask = bytes([1, 0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0])
    drawn = {actions.draw(mask, rng) for _ in range(60)}
    assert drawn == {one for one in range(36) if actions.allows(mask, one)} == {1, 2, 31, 32}


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Box(-np.inf, np.inf, (2,)), "unbounded.*TransformAction"),
        (spaces.Box(0, np.finfo(np.float32).max, (2,)), "unbounded"),
        (spaces.MultiBinary(63), r"2\*\*62 combinations"),
        (spaces.Box(-1, 1, (100, 100)), r"2\*\*62 combinations"),
        (spaces.Discrete(5000), "5,000 actions"),
        (spaces.Text(4), "cannot choose"),
    ],
)
def test_what_agents_cannot_play_is_refused_but_can_be_wrapped(space, message):
    with pytest.raises(gndsl.GndslError, match=message):
        survey(strict(space), NET)
    assert gndsl.wrap(Strict(space), NET).reset()[1]["gnet"]["status"] == "running"


def test_a_run_keeps_its_levels_when_the_rule_changes(tmp_path, monkeypatch):
    def make():
        return Strict(spaces.Box(-1, 1, (1,)))

    settings = {"lanes": 4, "replay_megabytes": 1}
    run = gndsl.train(NET, make, frames=16, settings=settings, out=tmp_path)
    before = run.evaluate(episodes=4)
    monkeypatch.setattr(rules, "levels_for", lambda _: 50)
    assert run.evaluate(episodes=4) == before
    assert play(run, run.source(None, {}, None)).steps
    env = make()
    agent = gndsl.load_agent(run, env)
    action = agent.step(*env.step(agent.start(*env.reset(seed=0))))
    assert action in env.action_space and action.dtype == np.float32
    assert gndsl.train(None, make, frames=32, out=tmp_path, resume=True).status.frames >= 32


def test_a_deployed_agent_gives_each_dimension_a_legal_value(tmp_path):
    def make():
        return Strict(
            spaces.MultiDiscrete([4, 3, 3], start=[-1, 0, 0]), [0, 1, 1, 1, *[1, 0, 1] * 2]
        )

    run = gndsl.train(
        NET, make, frames=16, settings={"lanes": 4, "replay_megabytes": 1}, out=tmp_path
    )
    assert play(run, run.source(None, {}, None)).steps
    env = make()
    agent = gndsl.load_agent(run, env)
    assert agent.step(*env.step(agent.start(*env.reset(seed=0)))) in env.action_space
