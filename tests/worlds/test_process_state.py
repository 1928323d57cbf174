"""Environments whose state, or whose random numbers, belong to the whole process."""

import random
import threading
from contextlib import closing
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium.wrappers import TimeLimit
from safetensors.numpy import load_file

import gndsl
from gndsl.training.playback import play
from gndsl.worlds.generators import generator_states
from gndsl.worlds.opening import open_world
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from tests.worlds import lanes
from tests.worlds.lanes import NET, PLAN, Lane, surveyed


class Declared(Lane):
    metadata = {"one_per_process": True}  # noqa: RUF012


@pytest.mark.parametrize(
    "env",
    [
        lanes.InClass,
        lanes.InModule,
        lanes.UnseededInModule,
        lanes.OutOfSight,
        lanes.SharedTimer,
        Declared,
    ],
)
def test_state_that_copies_share_is_found(env):
    assert surveyed(env).isolated


@pytest.mark.parametrize(
    "env", [Lane, lanes.Counting, lanes.Unseeded, lanes.MaskInInfo, partial(lanes.Drawing, "numpy")]
)
def test_copies_that_share_no_episode_stay_in_this_process(env):
    found = surveyed(env)
    assert (found.isolated, found.slow, found.lanes) == (False, False, 64)


def test_a_labeller_that_remembers_in_a_global_is_found():
    visited = set()

    def labeller(env, obs, info):
        if env.state.steps == 0:
            visited.clear()
        visited.add(obs[0])
        return {"visited": len(visited)}

    assert survey(Source(Lane, labeller=labeller), PLAN).isolated


def cells(env, interface, lanes):
    """What lane 0 sees while these lanes play."""
    lanes = np.array(lanes)
    with closing(open_world(Source(env), PLAN.space, interface)) as world:
        seen = [world.reset(lanes, (lanes + 7).tolist())[0].features[0].tolist()]
        for step in range(12):
            world.send(lanes, (lanes + step // 3) % 2)
            seen.append(world.receive()[0].features[0].tolist())
    return seen


def test_copies_that_share_state_play_as_if_alone():
    shared = cells(lanes.InModule, surveyed(lanes.InModule), [0, 1])
    assert shared == cells(Lane, surveyed(Lane), [0])


def test_a_simulator_that_starts_once_in_a_process_trains_and_evaluates(tmp_path, monkeypatch):
    monkeypatch.setattr(lanes.Licensed, "taken", True)
    run = gndsl.train(NET, lanes.Licensed, frames=700, settings={"lanes": 1}, out=tmp_path)
    assert run.evaluate(episodes=20).success == 1


def test_shared_state_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    source = Source(lambda: lock and lanes.InClass())
    with pytest.raises(gndsl.GndslError, match=r"each needs its own.*cannot be pickled"):
        open_world(source, PLAN.space, survey(source, PLAN))


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: TimeLimit(env, 9)])
def test_one_object_for_every_call_is_refused(wrap):
    env = Lane()
    with pytest.raises(gndsl.GndslError, match="each call must make a new one"):
        surveyed(lambda: wrap(env))


@pytest.mark.parametrize("library", ["random", "numpy", "torch"])
def test_an_episode_from_a_global_generator_depends_on_its_seed_alone(library):
    env, before = partial(lanes.Drawing, library), generator_states()
    found = surveyed(env)
    assert found.generators == (library,)
    assert cells(env, found, [0]) == cells(env, found, [0, 1, 2])
    assert generator_states() == before


def test_one_seed_gives_the_same_weights_and_the_callers_generators_are_kept(tmp_path):
    env, results = partial(lanes.Drawing, "numpy"), []
    for attempt in range(2):
        random.seed(attempt), np.random.seed(attempt), torch.manual_seed(attempt)
        before = generator_states()
        run = gndsl.train(NET, env, frames=600, out=tmp_path / str(attempt))
        weights = load_file(run.path / "last.safetensors")
        as_bytes = {name: array.tobytes() for name, array in weights.items()}
        results.append((as_bytes, run.evaluate(episodes=20)))
        assert generator_states() == before
    assert results[0] == results[1]
    assert play(run, run.source(None, {}, None), 13).steps == results[1][1].played[13].steps
