from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import RecordEpisodeStatistics, TransformAction

import gndsl
from gndsl.cli.starter import filled_spec
from gndsl.worlds.checking import check_in
from gndsl.worlds.listing import list_facts
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import Packer, World
from tests.worlds.lanes import LAST, NET, PLAN, Lane, MaskByMethod, MaskInInfo, surveyed

LANES = np.arange(30)


def first_frames(env):
    with closing(World(Source(env), PLAN.space, surveyed(env))) as world:
        return world.reset(LANES, LANES.tolist())[0]


def giving(mask, actions=2):
    class Given(Lane):
        action_space = spaces.Discrete(actions)

        def info(self):
            return {"action_mask": mask(self.state)}

    return Given


@pytest.mark.parametrize("env", [MaskInInfo, MaskByMethod])
@pytest.mark.parametrize("swapped", [False, True])
def test_the_mask_is_read_through_wrappers(env, swapped):
    def wrapped():
        inner = RecordEpisodeStatistics(env())
        return TransformAction(inner, lambda action: 1 - action, None) if swapped else inner

    frames = first_frames(wrapped)
    cells = frames.features[:, 0]
    legal = np.column_stack([cells > 0, cells < LAST])
    assert not legal.all() and not frames.idle.any()
    assert (frames.action_mask == (legal[:, ::-1] if swapped else legal)).all()


@pytest.mark.parametrize("aids", [True, False])
def test_no_agent_plays_a_masked_action(aids, tmp_path):
    run = gndsl.train(NET, MaskInInfo, frames=1500, settings={"aids": aids}, out=tmp_path)
    assert run.evaluate(episodes=30).success == 1
    env = MaskInInfo()
    agent = gndsl.load_agent(run, env)
    action = agent.start(*env.reset(seed=0))
    for _ in range(LAST):
        action = agent.step(*env.step(action)) if agent.status == "running" else action
    assert agent.status == "succeeded"


def test_no_tool_plays_a_masked_action(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Walled-v0", MaskByMethod)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert all(list_facts(Source(spec.id), seed) for seed in range(30))
    assert "goal Done" in filled_spec("a", spec.id, {}, None)
    assert all(found.severity == "note" for found in check_in(Source(spec.id), NET))


def test_a_mask_may_cover_hundreds_of_actions():
    frames = first_frames(giving(lambda state: np.arange(300) == 299 - state.cell, 300))
    assert (frames.action_mask.nonzero()[1] == 299 - frames.features[:, 0]).all()


def test_an_episode_with_no_legal_action_is_over():
    env = giving(lambda state: [state.steps < 2] * 2)
    with closing(World(Source(env), PLAN.space, surveyed(env))) as world:
        world.reset(LANES[:1], [0])
        steps = [world.step(LANES[:1], LANES[:1]) for _ in range(2)]
    assert [terminated[0] for _, terminated, _ in steps] == [False, True]
    assert steps[1][0].action_mask.all()


def test_an_idle_action_is_offered_when_no_other_is_legal():
    pack = Packer(surveyed(Lane).model_copy(update={"always_offered": (False, True)}))
    frames = pack([(bytes(8), [], 0b01, mask) for mask in (b"", b"\1\0", b"\0\1")])
    assert frames.action_mask.tolist() == [[False, True], [True, False], [False, True]]
    assert frames.idle.tolist() == [[True, False], [False, False], [False, False]]


@pytest.mark.parametrize(
    ("mask", "message"),
    [([0, 0], "no action after a reset"), ([1] * 3, "has 3 entries"), ("ab", "true or false")],
)
def test_a_bad_mask_is_named(mask, message):
    with pytest.raises(gndsl.GndslError, match=message):
        surveyed(giving(lambda _: mask))


def test_taxi_gives_its_own_mask():
    source, env = Source("Taxi-v4"), gymnasium.make("Taxi-v4")
    net = gndsl.loads("net N\ngoal A when steps > 9\nstart -> A -> end")
    with closing(World(source, (), survey(source, net))) as world:
        frames, _ = world.reset(LANES[:1], [3])
    assert frames.action_mask[0].tolist() == env.reset(seed=3)[1]["action_mask"].tolist()
