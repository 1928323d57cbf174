"""Grids, images and partial views."""

import json
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from minigrid import wrappers

import gndsl
from gndsl.worlds import adapter, encodings
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import Packer, Probe
from tests.support.toys import Corridor, corridor

NET = gndsl.loads("net N\ngoal A when steps > 3\nstart -> A -> end")
BYTES = np.uint8


def seeing(space, value):
    return lambda: TransformObservation(corridor(), lambda _: value, space)


def last(values):
    return values.transpose(1, 2, 0)


def same(values):
    return values


@pytest.mark.parametrize(
    ("space", "kind", "shape", "sizes", "expected"),
    [
        (spaces.Box(-1, 3, (5, 6), int), "grid", (5, 6, 1), (5,), lambda v: v + 1),
        (spaces.Box(0, 9, (20, 20, 3), BYTES), "grid", (20, 20, 3), (10,) * 3, same),
        (spaces.Box(0, 4, (2, 5, 6), np.int32), "grid", (5, 6, 2), (5, 5), last),
        (spaces.MultiDiscrete(np.full((4, 4, 2), [3, 7])), "grid", (4, 4, 2), (3, 7), same),
        (spaces.MultiBinary((7, 7, 13)), "grid", (7, 7, 13), (), same),
        (spaces.Box(0, 1, (13, 7, 7)), "grid", (7, 7, 13), (), last),
        (spaces.Box(0, 1, (10, 10, 4), bool), "grid", (10, 10, 4), (), same),
        (spaces.Box(0, 255, (3, 16, 20), BYTES), "image", (16, 20, 3), (), last),
        (spaces.Box(0, 255, (16, 16, 3), int), "image", (16, 16, 3), (), same),
        (spaces.Box(0, 1, (3, 16, 16)), "image", (16, 16, 3), (), lambda v: last(v) * 255),
        (spaces.Box(-1, 1, (32, 32)), "image", (32, 32), (), lambda v: (v + 1) * 127.5),
        (spaces.Box(-90, 90, (20, 16)), "vector", (20, 16), (), same),
        (spaces.Box(0, 1, (9, 2)), "vector", (9, 2), (), same),
    ],
    ids=lambda value: getattr(value, "__name__", None) or repr(value),
)
def test_a_space_is_read_by_its_kind(space, kind, shape, sizes, expected):
    space.seed(0)
    value = space.sample()
    source = Source(seeing(space, value))
    found = survey(source, NET)
    array = found.arrays["obs"]
    assert (array.kind, array.shape, array.sizes) == (kind, shape, sizes)
    seen = Packer(found)([Probe(source.make(), ()).reset(0)]).observation["obs"][0]
    slack = 0.501 if kind == "image" else 0
    assert np.abs(seen.astype(float) - expected(value).reshape(shape)).max() <= slack


@pytest.mark.parametrize(("high", "kind"), [(3, "grid"), (255, "image")])
def test_a_single_channel_may_lack_its_axis(high, kind):
    source = Source(seeing(spaces.Box(0, high, (1, 16, 20), BYTES), np.ones((16, 20), BYTES)))
    array = survey(source, NET).arrays["obs"]
    assert (array.kind, array.shape) == (kind, (16, 20, 1))


def test_a_value_outside_the_space_is_named(caplog):
    survey(Source(seeing(spaces.Box(0, 1, (32, 32)), np.full((32, 32), 255.0))), NET)
    assert "`obs` took a value outside" in caplog.text


@pytest.mark.parametrize(
    ("wrap", "shape", "sizes", "needs_memory"),
    [
        (same, (7, 7, 3), (11, 6, 4), True),
        (lambda env: wrappers.ViewSizeWrapper(env, 5), (5, 5, 3), (11, 6, 4), True),
        (wrappers.OneHotPartialObsWrapper, (7, 7, 20), (), True),
        (wrappers.FullyObsWrapper, (19, 19, 3), (11, 6, 4), False),
    ],
)
def test_minigrids_wrappers_give_grids(wrap, shape, sizes, needs_memory):
    source = Source(lambda: wrappers.ImgObsWrapper(wrap(gndsl.make("MiniGrid-FourRooms-v0"))))
    found = source.make()
    array = found.arrays()["obs"]
    assert (array.kind, array.shape, array.sizes) == ("grid", shape, sizes)
    assert (found.needs_memory(), found.partial) == (needs_memory, False)


LEVELS = [
    "two-keys",
    "MiniGrid-KeyCorridorS3R2-v0",
    "MiniGrid-ObstructedMaze-1Dlhb-v0",
    "MiniGrid-MultiRoom-N2-S4-v0",
    "MiniGrid-MemoryS7-v0",
    "MiniGrid-Dynamic-Obstacles-6x6-v0",
    "MiniGrid-LavaGapS5-v0",
    "BabyAI-PutNextS5N2Carrying-v1",
]


@pytest.mark.parametrize("obs", ["partial", "pixels"])
@pytest.mark.parametrize("level", LEVELS)
def test_the_quick_view_is_minigrids_own(level, obs):
    source, rng = Source(level).seen_as(obs), random.Random(0)
    quick, plain = Probe(source.make(), ()), Probe(source.make(), ())
    quick.reset(0)
    quick.adapter.hasten()
    for seed in range(3):
        assert quick.reset(seed) == plain.reset(seed)
        for _ in range(150 if obs == "partial" else 20):
            action = rng.randrange(quick.adapter.actions.count)
            stepped = quick.step(action)
            assert stepped == plain.step(action)
            if any(stepped[1:]):
                break
    assert not quick.adapter.obs and plain.adapter.obs


def test_a_partial_view_is_all_that_is_seen():
    found = survey(Source("MiniGrid-DoorKey-5x5-v0").seen_as("partial"), NET)
    assert [(one.kind, one.shape, one.sizes) for one in found.arrays.values()] == [
        ("grid", (7, 7, 3), (11, 6, 3))
    ]
    assert found.partial and found.needs_memory and not all(found.always_offered)
    with pytest.raises(gndsl.GndslError, match="no partial view"):
        Source("kitchen").seen_as("partial").make()


def test_an_environment_may_declare_a_partial_view():
    class Foggy(Corridor):
        metadata = {"partial_view": True}  # noqa: RUF012

    found = survey(Source(Foggy), NET)
    assert found.needs_memory and not found.partial


@pytest.mark.parametrize("obs", ["partial", "pixels"])
def test_a_partial_run_is_used_as_it_was_trained(obs, tmp_path):
    level, settings = "MiniGrid-Empty-5x5-v0", {"lanes": 2, "replay_megabytes": 4}
    gndsl.train(NET, level, obs=obs, frames=8, settings=settings, out=tmp_path)
    assert gndsl.Run(tmp_path).evaluate(episodes=2).success == 1
    env = gymnasium.make(level)
    assert gndsl.load_agent(tmp_path, env).start(*env.reset(seed=0)) in env.action_space


@pytest.mark.parametrize(
    ("space", "old"),
    [
        (spaces.Box(0, 3, (4, 4), int), "vector"),
        (spaces.MultiDiscrete(np.full((4, 4), 3)), "category"),
        (spaces.Box(0, 1, (16, 16), BYTES), "image"),
    ],
)
def test_a_run_from_before_grids_reads_what_it_learned_from(space, old, tmp_path, monkeypatch):
    def without_grids(*arguments):
        return [one for one in encodings.encodings(*arguments) if one.array.kind == old]

    make, out = seeing(space, np.ones(space.shape, space.dtype)), tmp_path / "old"
    settings = {"lanes": 2, "replay_megabytes": 1}
    with monkeypatch.context() as patch:
        patch.setattr(adapter, "encodings", without_grids)
        gndsl.train(NET, make, frames=8, settings=settings, out=out)
    assert survey(Source(make), NET).arrays["obs"].kind == "grid"
    assert gndsl.Run(out).evaluate(make, episodes=2).episodes == 2
    assert gndsl.load_agent(out, make()).status == "running"
    gndsl.train(None, make, frames=16, out=out, resume=True)
    gndsl.train(NET, make, frames=8, settings=settings, out=tmp_path / "new", start_from=out)
    stored = json.loads((tmp_path / "new" / "run.json").read_text())
    assert stored["interface"]["arrays"]["obs"]["kind"] == old
