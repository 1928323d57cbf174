"""Random nets for the kitchen and for DoorKey, each of which can be done.

That is settled on a model of the level's flags that is written here, apart from any agent.
"""

import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import gndsl
from gndsl_compiler.semantics.batch import RUNNING, SUCCEEDED, BatchRule

MOST_GOALS = 6
CHORES = "fridge_open", "microwave_open", "cabinet_open", "water_on", "coffee_on", "light_on"

Flags = frozenset[str]


class Level(NamedTuple):
    flags: dict[str, str]
    """Each one's fact."""
    start: Flags
    changes: Callable[[Flags], Iterator[Flags]]
    goals: Callable[[random.Random, int], list[str]]
    guards: list[str]


def _door_key_changes(now: Flags) -> Iterator[Flags]:
    if "out" not in now:
        yield now ^ {"has_key"}
        if now & {"has_key", "unlocked"}:
            yield now ^ {"door_open"} | {"unlocked"}
        if "door_open" in now:
            yield now | {"out"}


def _door_key_goals(rng: random.Random, count: int) -> list[str]:
    tests = ["has_key", "door_open", "not has_key", "not door_open", "door_open and not has_key"]
    return [*rng.choices(tests, [3, 3, 2, 2, 1], k=count - 1), rng.choice(["out", *tests[:2]])]


KITCHEN = Level(
    {name: name for name in CHORES},
    frozenset(CHORES),
    lambda now: (now - {flag} for flag in now),
    lambda rng, count: [f"not {flag}" for flag in rng.sample(CHORES, count)],
    [f"keep {flag}" for flag in CHORES],
)
DOOR_KEY = Level(
    {"has_key": "key.held", "door_open": "door.open", "out": "agent == exit"},
    frozenset(),
    _door_key_changes,
    _door_key_goals,
    ["keep has_key", "avoid has_key", "avoid door_open", "keep door_open"],
)


def _flow(rng: random.Random, names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    cut, sign = rng.randrange(1, len(names)), rng.choice(["->", "->", "&", "&", "|"])
    return f"({_flow(rng, names[:cut])} {sign} {_flow(rng, names[cut:])})"


def _possible(net: gndsl.GoalNet, level: Level) -> bool:
    """Some steps pass before each change, in which the net may move on by itself."""
    rule = BatchRule(net)

    def step(state: int, now: Flags) -> tuple[int, int]:
        row = rule.first_rows(np.array([[feature.name in now for feature in net.space]], float))
        outcome = rule.step(np.array([state]), row)
        return int(outcome.state[0]), int(outcome.status[0])

    queue = [(rule.start, level.start)]
    for state, now in queue:
        for _ in range(MOST_GOALS):
            state, status = step(state, now)
        for after in level.changes(now) if status == RUNNING else ():
            following, ending = step(state, after)
            if ending == SUCCEEDED:
                return True
            if ending == RUNNING and "out" not in after and (following, after) not in queue:
                queue.append((following, after))
        if status == SUCCEEDED:
            return now != level.start  # one that needs nothing done would test nothing
    return False


def random_nets(level: Level, count: int, seed: int) -> list[gndsl.GoalNet]:
    """Of 2 to 6 goals in sequences, groups and choices. A third of the goals have a guard."""
    rng, nets = random.Random(seed), []
    space = "; ".join(f'{name}: bool from "{fact}"' for name, fact in level.flags.items())
    while len(nets) < count:
        tests = level.goals(rng, 2 + len(nets) % (MOST_GOALS - 1))
        names = [f"G{number}" for number in range(len(tests))]
        lines = [
            f"goal {name} when {test} {rng.choice(level.guards) * (rng.random() < 1 / 3)}"
            for name, test in zip(names, tests, strict=True)
        ]
        lines.append(f"start -> {_flow(rng, names)} -> end")
        net = gndsl.loads("\n".join([f"net Errand{len(nets)}", f"space {{ {space} }}", *lines]))
        nets += [net] * _possible(net, level)
    return nets
