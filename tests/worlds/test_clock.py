"""Time limits that an environment keeps without declaring them."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

import gndsl
from gndsl.worlds import clock
from gndsl.worlds.registry import Source
from gndsl.worlds.world import World
from tests.worlds.lanes import NET, PLAN, Lane, surveyed

FIRST = np.zeros(1, np.intp)


def limit_of(env):
    with closing(World(Source(env), PLAN.space, surveyed(env))) as world:
        return world.reset(FIRST, [0])[1][0]


class Fragile(Lane):
    """Random play never lives to see its limit."""

    def step(self, action):
        obs, reward, _, truncated, info = super().step(action)
        return obs, reward, self.falls(action), truncated, info

    def falls(self, action):
        return action == 0


class Doomed(Fragile):
    def falls(self, action):
        return self.state.steps == 3


class Named(Doomed):
    max_steps = 77


class Strays(Lane):
    """It truncates for leaving the lane, and not for the time."""

    def step(self, action):
        obs, reward, ended, _, info = super().step(action)
        return obs, reward, ended, self.state.cell == 0, info


@pytest.mark.parametrize(
    ("env", "limit"),
    [
        (partial(Lane, 40), 40),
        (partial(Lane, 3000), 3000),
        (partial(Lane, None), 1000),
        (lambda: TimeLimit(Lane(70), 500), 70),
        (lambda: TimeLimit(Lane(500), 70), 70),
        (partial(Fragile, 200), 200),
        (Named, 77),
        (Strays, 1000),
    ],
)
def test_the_limit_is_the_environments_own(env, limit):
    assert limit_of(env) == limit


def test_training_finds_the_limit_that_the_survey_missed(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "search", lambda *_: None)
    env = partial(Lane, 60)
    assert surveyed(env).clock == "unknown"
    net = gndsl.loads("net N\ngoal A when steps == 100\nstart -> A -> end")
    run = gndsl.train(net, env, frames=400, settings={"lanes": 2}, out=tmp_path)
    assert gndsl.Run(tmp_path).folder.manifest.interface.found_limit == 60
    assert run.evaluate(episodes=1).played[0].time_limit == 60


def test_an_episode_that_outlasts_a_found_limit_overrules_it():
    env, evidence = partial(Lane, 9), clock.Clock(4)
    world = clock.ClockedWorld(World(Source(env), PLAN.space, surveyed(env)), evidence, True)
    with closing(world):
        limits = []
        for _ in range(5):
            limits.append(world.reset(FIRST, [0])[1][0])
            for _ in range(min(limits[-1], 9)):
                world.send(FIRST, FIRST)
                world.receive()
    assert limits == [4, *[clock.HORIZON] * 3, 9]


def test_the_score_goes_by_the_environments_own_limit(tmp_path):
    result = gndsl.train(NET, Lane, frames=1000, out=tmp_path).evaluate(episodes=20)
    assert result.score == pytest.approx(1 - 0.9 * result.steps / 20)
