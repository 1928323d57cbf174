"""Slow simulators. Sleeps give only lower bounds, and the speed targets are in benchmarks/."""

import os
import signal
from itertools import count
from types import SimpleNamespace

import pytest

import gndsl
from gndsl.mdp.task import Task
from gndsl.training import validation
from gndsl.training.evaluation import Evaluation
from gndsl.worlds import costs
from gndsl.worlds.checking import check_in
from gndsl.worlds.registry import Source
from tests.agents.scripts import ONE_BEHAVIOUR
from tests.worlds import lanes
from tests.worlds.lanes import NET, PLAN, Lane, Sleepy, surveyed


@pytest.fixture
def slept(monkeypatch):
    """A clock that only the simulator's sleeps move."""
    sleeps = []
    monkeypatch.setattr(lanes, "time", SimpleNamespace(sleep=sleeps.append))
    monkeypatch.setattr(costs, "own_seconds", lambda: sum(sleeps))
    return sleeps


@pytest.mark.parametrize(
    ("delays", "lanes", "most_seconds"),
    [
        ({"reset": 0.5}, 4, 1),
        ({"step": 0.05}, 4, 1),
        ({"make": 2}, 4, 4),
        ({"reset": 0.03}, 16, 3),
        ({"step": 0.002}, 16, 2),
    ],
)
def test_the_survey_and_the_lanes_are_sized_by_cost(slept, delays, lanes, most_seconds):
    found = surveyed(Sleepy, **delays)
    assert (found.slow, found.lanes) == (True, lanes)
    assert sum(slept) <= most_seconds


def test_a_check_against_a_slow_environment_plays_fewer_episodes(slept):
    check_in(Source(Sleepy, {"reset": 1}), NET)
    assert sum(slept) == 3


def test_a_slow_first_call_leaves_a_fast_world_as_it_is(slept):
    calls = count()

    class Loading(Lane):
        def layout(self):
            slept.extend([5] * (next(calls) == 0))
            return super().layout()

    assert surveyed(Loading) == surveyed(Lane)


def test_validation_takes_a_small_share_of_a_slow_run(slept, monkeypatch):
    def evaluate(world, task, policy, seeds, **_):
        slept.append(0.5 * len(seeds))
        fields = dict.fromkeys(Evaluation.model_fields, 0) | {"episodes": len(seeds)}
        return Evaluation(**fields)

    task = Task(PLAN, surveyed(Sleepy, reset=0.5))
    monkeypatch.setattr(validation, "time", SimpleNamespace(perf_counter=lambda: sum(slept)))
    monkeypatch.setattr(validation, "evaluate", evaluate)
    validator = validation.Validator(
        SimpleNamespace(size=4), task, SimpleNamespace(load_weights=id)
    )
    slept.clear()
    sizes = []
    for second in range(1, 1001):
        slept.append(1)
        if validator.is_due(100 * second):
            sizes.append(validator.check(100 * second, ONE_BEHAVIOUR).episodes)
    assert sizes[0] == 4 < sizes[-1] and len(sizes) > 3
    assert sum(slept) - 1000 < 100


class Stops(Sleepy):
    """Asks the training to stop from a reset with such a seed, and then may hang."""

    def __init__(self, seeds, trainer, hang):
        super().__init__(reset=0.25)
        self._stop = seeds, trainer, hang

    def reset(self, *, seed=None, options=None):
        seeds, trainer, hang = self._stop
        if seed in seeds:
            os.kill(trainer, signal.SIGTERM)
            lanes.time.sleep(hang)
        return super().reset(seed=seed)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("seeds", "hang", "frames"),
    [([1_500_000_000], 0, 0), (range(2**31, 2**32), 600, 0), ([1_000_000_000], 600, 1)],
    ids=["survey", "first reset", "validation"],
)
def test_a_signal_saves_without_waiting_for_the_simulator(tmp_path, seeds, hang, frames):
    reports, arguments = [], {"seeds": seeds, "trainer": os.getpid(), "hang": hang}
    with pytest.raises(gndsl.Interrupted) as stopped:
        options = {"settings": {"lanes": 1}, "on_progress": reports.append}
        gndsl.train(NET, Stops, env_args=arguments, frames=1, out=tmp_path, **options)
    assert (reports[0].frames, reports[0].stop) == (0, None)
    assert stopped.value.run.status.frames == frames
    assert (tmp_path / "checkpoint.safetensors").exists()
