"""What `gndsl.wrap` adds to a step, for nets of five goals, and what a set of points adds."""

import time
from functools import partial

import gymnasium
import numpy as np
from harness import Bench
from trials import EXAMPLES

import gndsl

SWING = """
net Swing
space {
  x: float from "obs[0]"
  speed: float from "obs[1]"
}
goal A when x < -0.6 avoid speed > 0.06
goal B when x > -0.4
goal C when abs(speed) > 0.02
goal D when x < -0.9
goal E when x > 0.5
start -> A & B -> C | D -> E -> end
"""

SWEEP = """
net Sweep
space {{ agent: point; coins: {kind} }}
goal Coin when near(agent, coins, 0.5)
start -> Coin -> end
"""
MEMBERS = 100

CASES = {
    "MountainCar, facts from obs": ("MountainCar-v0", partial(gndsl.loads, SWING)),
    "two keys, ten Minigrid facts": ("two-keys", partial(gndsl.load, EXAMPLES / "two_keys.gnet")),
}


class Field(gymnasium.Env):
    """Nothing ever happens, so that a step's time is all the wrapper's."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, coins) -> None:
        self.info = {"agent": (-1.0, -1.0), "coins": coins}

    def reset(self, *, seed=None, options=None):
        return 0, self.info

    def step(self, action):
        return 0, 0.0, False, False, self.info


def microseconds(env: gymnasium.Env, steps: int) -> float:
    """A step's mean time over the same random walk. Resets are not timed."""
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=0)
    total = 0.0
    for action in actions:
        began = time.perf_counter()
        result = env.step(action)
        total += time.perf_counter() - began
        if result[2] or result[3]:
            env.reset()
    return total / steps * 1e6


def added(name: str, load, steps: int, **shaping) -> float:
    plain, wrapped = gndsl.make(name), gndsl.wrap(gndsl.make(name), load(), **shaping)
    times = [(microseconds(wrapped, steps), microseconds(plain, steps)) for _ in range(7)]
    return float(np.subtract(*np.median(times, axis=0)))


def added_by_set(coins, steps: int) -> float:
    """Over the same net with a single point in place of the set."""
    one = gndsl.wrap(Field((5.0, 5.0)), gndsl.loads(SWEEP.format(kind="point")))
    many = gndsl.wrap(Field(coins), gndsl.loads(SWEEP.format(kind="point[]")))
    times = [(microseconds(many, steps), microseconds(one, steps)) for _ in range(7)]
    return float(np.subtract(*np.median(times, axis=0)))


def main() -> None:
    bench = Bench("wrap_overhead", __doc__)
    steps = 500 if bench.quick else 10_000
    for case, (name, load) in CASES.items():
        for kind, shaping in [("", {}), (", shaped", {"shaping": 0.1, "discount": 0.99})]:
            cost = bench.measure(case + kind, partial(added, name, load, steps, **shaping))
            bench.report(f"{case}{kind}: microseconds added", cost, most=10)
    coins = 10 * np.random.default_rng(0).random((MEMBERS, 2))
    for form, given in [
        ("an array", coins),
        ("a list of tuples", list(map(tuple, coins.tolist()))),
    ]:
        what = f"a set of {MEMBERS} points, as {form}"
        cost = bench.measure(what, partial(added_by_set, given, steps))
        bench.report(f"{what}: microseconds added", cost, most=10 if given is coins else None)
    bench.finish()


if __name__ == "__main__":
    main()
