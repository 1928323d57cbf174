"""Blocks that show sets of points: each by itself, or all by their role in the present goal."""

from collections.abc import Iterator

import numpy as np

from gndsl.agents.features.block import Block, Columns, numbered
from gndsl.agents.features.edges import circles
from gndsl.agents.features.scene import Places, Scene, Values, places_in
from gndsl.mdp.task import Task
from gndsl_compiler.plan import Expr, Goal, Scope, features_read

TARGET, HAZARD, OTHER = range(3)
NEAREST_SHOWN = {TARGET: 2, HAZARD: 4, OTHER: 1}
NEAREST_OF_A_SET = 3
FORESEEN_STEPS = (0, 3)
FADE_STEPS = 2
SIGHT_STEPS = 10
EMPHASIS = 2
_EACH = 8 + 3 * len(FORESEEN_STEPS)


class _Members:
    """The members of some sets, each with its offset from the agent and its motion."""

    def __init__(self, task: Task, sets: dict[str, list[int]]) -> None:
        """`sets` has the first column of each member that a row has room for."""
        self._firsts = [first for members in sets.values() for first in members]
        self.owners = [name for name, members in sets.items() for _ in members]
        self._apart = np.where(np.equal.outer(self.owners, self.owners), 0, np.inf).astype("f4")
        radii = dict(sorted(circles(task)))
        in_steps = [radii.get(name, 0) / task.interface.stride for name in self.owners]
        self._radii = np.array(in_steps, np.float32)

    def nearest(self, scene: Scene, wanted: Values | bool, count: int) -> list[Values]:
        """The inputs of the `count` nearest among those `wanted`, which is [n, members]."""
        seen = scene.sight(places_in(scene.rows, self._firsts))
        away = np.where(seen.present & wanted, np.abs(seen.offsets) - self._radii, np.inf)
        which = away.argsort(axis=1, kind="stable")[:, :count]
        at = np.arange(len(which))[:, None], which
        shown, offsets = np.isfinite(away[at]), seen.offsets[at]
        motion = np.where(shown, scene.turned(self._moved(scene, seen.places[at], which)), 0)
        motion -= scene.motion
        motion /= np.maximum(np.abs(motion) / 3, 1)
        length = np.maximum(np.abs(offsets), 1e-3)
        parts = [shown, offsets / length, offsets / (length + SIGHT_STEPS), motion / 2]
        parts.append((motion * offsets.conj()).real / length / 2)  # how fast it draws away
        for steps in FORESEEN_STEPS:
            then = offsets + steps * motion
            length = np.maximum(np.abs(then), 1e-3)
            close = EMPHASIS * np.exp(np.minimum(self._radii[which] - length, 0) / FADE_STEPS)
            parts += [close, then * (close / length)]
        masked = (part * shown for part in parts)
        return [p.astype("c8").view("f4") if np.iscomplexobj(p) else p for p in masked]

    def _moved(self, scene: Scene, places: Places, which: Values) -> Places:
        """A set has no order, so each member is taken to be the one that stood nearest to it."""
        steps = places[:, :, None] - places_in(scene.at.earlier, self._firsts)[:, None]
        lengths = np.fmin(np.abs(steps) + self._apart[which], np.inf)
        moved = np.take_along_axis(steps, lengths.argmin(axis=2)[:, :, None], axis=2)[:, :, 0]
        return np.where(np.isfinite(moved), moved, np.complex64(0))


class NearestMembers(Block):
    """The few members of one set that are nearest to the agent, the nearest first."""

    def __init__(self, task: Task, columns: Columns, name: str) -> None:
        members = columns.sets[name]
        self._members, self._shown = (
            _Members(task, {name: members}),
            min(len(members), NEAREST_OF_A_SET),
        )
        self.names = columns.named(members[:1], map(str, range(self._shown * _EACH)))

    def __call__(self, scene: Scene) -> list[Values]:
        return self._members.nearest(scene, True, self._shown)


class Roles(Block):
    """The nearest targets, hazards and others, so that goals share what they learn of each.

    What a goal's `when` or `toward` draws the agent to is a target. What that test or a guard
    keeps it from is a hazard.
    """

    def __init__(self, task: Task, columns: Columns) -> None:
        self._members = members = _Members(task, columns.sets)
        self._roles = np.full((len(task.options), len(members.owners)), OTHER)
        for index, option in enumerate(task.options[: task.options.wait]):
            goal = task.plan.goals[option.goal]
            for name, role in _roles(task, goal).items():
                self._roles[index, np.equal(members.owners, name)] = role
        most = {role: int((self._roles == role).sum(axis=1).max()) for role in NEAREST_SHOWN}
        self._shown = {role: min(n, most[role]) for role, n in NEAREST_SHOWN.items() if most[role]}
        self.names = [
            name for role, n in self._shown.items() for name in numbered(f"role {role}", n * _EACH)
        ]
        self.names += numbered("motion", 2)

    def __call__(self, scene: Scene) -> list[Values]:
        assert scene.target and scene.target.option is not None
        roles = self._roles[scene.target.option]
        shown = (self._members.nearest(scene, roles == role, n) for role, n in self._shown.items())
        return [*(part for parts in shown for part in parts), scene.motion.view(np.float32)]


def _roles(task: Task, goal: Goal) -> dict[str, int]:
    """By the goal's own test, its guards and those of all around it."""
    holders: list[Goal | Scope] = [goal]
    scope: int | None = goal.scope
    while scope is not None and task.scopes:
        holders.append(task.scopes[scope])
        scope = task.scopes[scope].parent
    roles, tests = dict[str, int](), task.plan.predicates
    for one in holders:
        for guard, holds in (one.avoid, False), (one.keep, True):
            found = () if guard is None else _wishes(tests[guard], holds)
            roles |= {name: HAZARD for name, near in found if not near}
    roles |= {name: TARGET if near else HAZARD for name, near in _wishes(tests[goal.when], True)}
    return roles | dict.fromkeys(features_read(goal.toward) if goal.toward else (), TARGET)


def _wishes(test: Expr, holds: bool) -> Iterator[tuple[str, bool]]:
    """Each feature that a test reads, and whether being near it helps the test to be `holds`."""
    if test.op in ("not", "and", "or"):
        for part in test.args:
            yield from _wishes(part, holds != (test.op == "not"))
        return
    larger = {"gt": 0, "ge": 0, "lt": 1, "le": 1}.get(test.op)
    apart = test.op == "ne" or (larger is not None and test.args[larger].op == "distance")
    yield from ((name, holds != apart) for name in sorted(features_read(test)))
