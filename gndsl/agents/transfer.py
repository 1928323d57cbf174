"""Starts a learner from another run's low-level policy.

Inputs are matched by what they mean: a feature by its fact, and a goal by its test. A goal's name
never counts, since a new spec may give it to another test.
"""

import logging
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.assembly import Assembly
from gndsl.agents.controller import Controller
from gndsl.agents.features.block import Name
from gndsl.agents.features.vectors import SKILL_KEY
from gndsl.agents.hierarchical import HierarchicalPolicy
from gndsl.agents.learner import ValueLearner
from gndsl.agents.recipes import Recipe
from gndsl.agents.values.table import TableQ
from gndsl.checkpointable import under
from gndsl.mdp.task import Task
from gndsl.mdp.waypoints import pattern
from gndsl.worlds.interface import Interface
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Expr
from gndsl_compiler.targets.haigo import CandidateSpace

Weights = Mapping[str, NDArray[Any]]
Test = tuple[Expr, Expr | None]  # `when` and `toward`

log = logging.getLogger("gndsl")


def transfer(
    learner: ValueLearner, recipe: Recipe, old_task: Task, old_recipe: Recipe, old_weights: Weights
) -> None:
    """Call it on a new learner of `recipe`. All but its controller starts afresh."""
    weights, policy = under("controller", old_weights), learner.actor.policy
    if not weights or not isinstance(policy, HierarchicalPolicy):
        whose = "This agent" if weights else "The other run's agent"
        raise _misfit(f"{whose} has no low-level policy of its own")
    if "memory" in (*recipe.parts, *old_recipe.parts):
        raise _misfit("An agent with memory cannot pass its policy on, or take another's")
    _check_worlds(old_task.interface, learner.task.interface, "own_frame" in old_recipe.parts)
    theirs, ours = old_recipe.shape(), recipe.shape()
    for name in theirs:
        if theirs[name] != ours[name]:
            was, now = (str(shape[name]).lower() for shape in (theirs, ours))
            raise _misfit(f"Its setting `{name}` is {was}, and here it is {now}. Set the same")
    old, new = Assembly(old_recipe, old_task, 1).controller(), policy.controller
    assert isinstance(new, Controller)
    old.load_weights(weights)
    tabular = isinstance(new.q, TableQ)
    match = _Match(old_task, learner.task, old, new, exact=tabular)
    (_from_table if tabular else _from_network)(old, new, match, weights)


def _misfit(cause: str) -> GndslError:
    return GndslError(f"Cannot start from that run. {cause}.")


def _check_worlds(old: Interface, new: Interface, any_map: bool) -> None:
    def essence(world: Interface) -> Any:
        # A category may have any number of values.
        arrays = [(n, a.kind, (any_map and a.legend) or a.shape) for n, a in world.arrays.items()]
        return arrays, world.actions

    if essence(old) != essence(new):
        raise _misfit(f"It was trained with {old.summary()}; this world has {new.summary()}")


class _Match:
    """What the new task's features, goals and skills were in the old one.

    Unless `exact`, a test also matches one with another target, and then one with other numbers.
    """

    def __init__(
        self, old: Task, new: Task, theirs: Controller, ours: Controller, exact: bool
    ) -> None:
        self._exact, self._features = exact, _features(old, new)
        # The option `wait` has no test, and is matched with its like.
        self.options = options = self._matches(_option_tests(old), _option_tests(new))
        self.skills = {int(ours.skills[k]): int(theirs.skills[was]) for k, was in options.items()}
        self.skills[int(ours.skills[new.options.wait])] = int(theirs.skills[old.options.wait])
        goals = self._matches(_goal_tests(old), _goal_tests(new))
        self._goals = {new.plan.goals[k].name: old.plan.goals[was].name for k, was in goals.items()}
        self.any_goal = bool(options)

    def _matches(self, old: Mapping[int, Test], new: Mapping[int, Test]) -> dict[int, int]:
        """Goals with one test, such as the copies of a repeat, are paired off in order."""
        known: dict[Hashable, list[int]] = {}
        for index, test in old.items():
            for mark in self._marks(*test):
                known.setdefault(mark, []).append(index)
        found = {}
        for index, (when, toward) in new.items():
            marks = self._marks(self._renamed(when), toward and self._renamed(toward))
            if alike := next((known[mark] for mark in marks if mark in known), None):
                found[index] = alike[0]
                if len(alike) > 1 and marks[0] in known:
                    del alike[0]
        return found

    def _marks(self, when: Expr, toward: Expr | None) -> list[Hashable]:
        """What a test may be known by, the surest first."""
        marks = [when] if self._exact else [when, pattern(when, toward), _without_numbers(when)]
        return list(enumerate(marks))

    def _renamed(self, expr: Expr) -> Expr:
        name = self._features.get(expr.name or "", expr.name) if expr.op == "feature" else expr.name
        return replace(expr, name=name, args=tuple(map(self._renamed, expr.args)))

    def columns(self, old: Sequence[Name], new: Sequence[Name]) -> NDArray[np.intp]:
        """For each new input, the old one, or -1."""
        places = {name: column for column, name in enumerate(old)}
        tables: dict[str, Mapping[Any, Any]] = {
            "feature": self._features,
            "goal": self._goals,
            "skill": self.skills,
        }
        found = []
        for kind, owner, part in new:
            was = tables[kind].get(owner) if kind in tables else owner
            was = self._renamed(owner) if kind == "history" else was
            found.append(places.get((kind, was, part), -1))
        return np.array(found, np.intp)


def _features(old: Task, new: Task) -> dict[str, str]:
    """A feature with a new fact keeps its name's part, unless another has taken that."""
    by_fact = {(one.type, one.fact): one.name for one in reversed(old.plan.space)}
    found = {one.name: by_fact.get((one.type, one.fact)) for one in new.plan.space}
    free = {(one.type, one.name) for one in old.plan.space if one.name not in found.values()}
    return {
        one.name: found[one.name] or "<new> " * ((one.type, one.name) not in free) + one.name
        for one in new.plan.space
    }


def _without_numbers(expr: Expr) -> Expr:
    return replace(expr, value=None, args=tuple(map(_without_numbers, expr.args)))


def _goal_tests(task: Task) -> dict[int, Test]:
    plan = task.plan
    return {index: (plan.predicates[g.when], g.toward) for index, g in enumerate(plan.goals)}


def _option_tests(task: Task) -> dict[int, Test]:
    goals, wait = _goal_tests(task), task.options.wait
    tests = {index: goals[option.goal] for index, option in enumerate(task.options[:wait])}
    if isinstance(task.plan, CandidateSpace):
        own = [(one.when, one.toward) for one in task.plan.candidates if one.goal is None]
        tests |= dict(enumerate(own, wait + 1))
    return tests


def _from_network(old: Controller, new: Controller, match: _Match, weights: Weights) -> None:
    first, theirs, ours = weights["first.weight"], old.encoder.names, new.encoder.names
    match.skills[new.roaming_skill] = old.roaming_skill
    columns = match.columns(theirs, ours)
    # A new input starts with no effect, and a new skill as the mean of the old ones.
    layer = np.where(columns >= 0, first[:, columns], 0)
    skills = np.array([kind == "skill" for kind, _, _ in ours])
    old_skills = np.flatnonzero([kind == "skill" for kind, _, _ in theirs])
    layer[:, skills & (columns < 0)] = first[:, old_skills].mean(axis=1, keepdims=True)
    try:
        new.q.load_weights({**weights, "first.weight": np.hstack([layer, first[:, len(theirs) :]])})
    except (ValueError, KeyError) as error:
        raise _misfit(f"Its network is of another shape: {error}") from error
    new.updates = old.updates * old.roams
    if new.encoder.margins and old.encoder.margins:
        for option, was in match.options.items():
            new.encoder.margins.strides[option] = old.encoder.margins.strides[was]
    assert new.encoder.numbers
    scaled = columns[: len(new.encoder.numbers.names)]
    for name in ("centre", "spread"):
        getattr(new.encoder.numbers, name)[scaled >= 0] = weights[name][scaled[scaled >= 0]]


def _from_table(old: Controller, new: Controller, match: _Match, weights: Weights) -> None:
    keys, values, ours = weights["keys"], weights["values"][:, 1:], new.encoder.names
    columns = match.columns(old.encoder.names, ours)
    for (kind, owner, part), column in zip(ours, columns.tolist(), strict=True):
        if kind == "feature" and part[0] != "flag" and column < 0:
            raise _misfit(f"Its table has no place for `{owner}`: only a `bool` can be added")
    if not match.any_goal:
        log.warning("That run's table has none of this spec's goals, so training starts afresh.")
    skill = ours.index(SKILL_KEY)
    keys = np.where(columns >= 0, keys[:, columns], np.float32(0))
    rows = [np.flatnonzero(keys[:, skill] == was) for was in match.skills.values()]
    kept = np.concatenate(rows)
    keys = keys[kept]
    keys[:, skill] = np.repeat(list(match.skills), list(map(len, rows)))
    keys, first = np.unique(keys, axis=0, return_index=True)
    assert isinstance(new.q, TableQ)
    new.q.inherit(keys, values[:, kept[first]])
