"""The yardstick of test_optimum.py is itself right."""

import random
from statistics import fmean, stdev

import pytest

import gndsl
from tests.support.grid_world import Grid
from tests.support.optimum import Optimum
from tests.support.oracle import Goal, Spec
from tests.support.small_worlds import EXTRAS, SHAPES, case


def crossing(limit, fail):
    """The exit is two steps away over a cell that kills one time in ten, or six steps round."""
    grid = Grid(("S!e", ".#.", "..."), limit, risk=0.1)
    goals, flows = [Goal("E", ("flag", "e"))], [("->", ["start", "E", "end"])]
    root = Goal("Crossing", avoid=("flag", "dead"), goals=goals, flows=flows)
    return grid, Optimum(grid, Spec(root, grid.flags, fail=fail))


@pytest.mark.parametrize(
    ("limit", "fail", "best"), [(30, -1, (1, 6)), (5, -1, (0.8, 1.9)), (5, -100, (0, 5))]
)
def test_the_optimum_weighs_a_risk_against_the_time_left(limit, fail, best):
    _, optimum = crossing(limit, fail)
    assert (optimum.mean_return, optimum.steps) == pytest.approx(best)


def test_regret_is_the_same_whether_or_not_a_gamble_comes_off():
    _, optimum = crossing(30, -1)
    lucky = [(None, (0, 0), False), (1, (1, 0), False), (1, (2, 0), False)]
    unlucky = [lucky[0], (1, (1, 0), True)]
    assert optimum.regret(lucky)[:2] == pytest.approx((1, 0.2))
    assert optimum.regret(unlucky)[:2] == pytest.approx((-1, 0.2))


def test_the_environment_follows_the_model():
    world, rng, log = case(1000), random.Random(0), {}
    assert {"risk", "slippery"} <= set(world.kinds)
    env = gndsl.wrap(world.grid.env(log=log), gndsl.loads(world.spec))
    for seed in range(300):
        env.reset(seed=seed)
        while not any(env.step(rng.randrange(4))[2:4]):
            pass
    best = world.optimum
    regrets = [best.regret(log[seed]) for seed in range(300)]
    for returns in [r.payoff for r in regrets], [best.mean_return - r.lost_return for r in regrets]:
        noise = stdev(returns) / len(returns) ** 0.5
        assert fmean(returns) == pytest.approx(best.random_return, abs=4 * noise)


def test_the_cases_are_repeatable_and_of_every_kind():
    cases = [case(seed) for seed in range(30)]
    assert {kind for one in cases for kind in one.kinds} == {*SHAPES, *EXTRAS}
    assert str(case(7)) == str(cases[7])
