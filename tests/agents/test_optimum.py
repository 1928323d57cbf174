"""The default agent earns what the spec pays for. benchmarks/optimum.py has many more cases."""

import pytest

from tests.support.small_worlds import SHAPES, case, trial

FIRST = 1002  # the benchmark's figures are for other cases


@pytest.mark.parametrize("seed", range(FIRST, FIRST + len(SHAPES)))
def test_tables_reach_the_optimum(seed):
    world = case(seed)
    assert trial(world, 10_000, 0.01)["shortfall"] <= 0.01, str(world)


def test_networks_reach_the_optimum_past_a_trap():
    world = case(1011, box=True)
    assert "trap" in world.kinds
    assert trial(world, 20_000, 0.02, settings={"table": False})["shortfall"] <= 0.02, str(world)
