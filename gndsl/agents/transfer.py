"""Starts a learner from another run's low-level policy. Inputs are matched by their names."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Learner
from gndsl.agents.controller import Controller
from gndsl.agents.encoder import Name
from gndsl.agents.gnet import GNetLearner
from gndsl.agents.settings import Settings
from gndsl.agents.table import TableQ
from gndsl.checkpointable import Arrays, under
from gndsl.mdp.task import Task
from gndsl.mdp.waypoints import pattern
from gndsl.worlds.interface import Interface
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Expr
from gndsl_compiler.targets.haigo import CandidateSpace

Weights = Mapping[str, NDArray[Any]]

_SHAPING_NETWORKS = ("aids", "hidden", "view", "network")


def transfer(
    learner: Learner, source_task: Task, source_settings: Settings, source_weights: Weights
) -> None:
    """Call it on a new learner. The selector and the critic start afresh."""
    weights = under("controller", source_weights)
    if not weights or not isinstance(learner, GNetLearner):
        whose = "This agent" if weights else "The other run's agent"
        raise _misfit(f"{whose} has no low-level policy of its own")
    _check_worlds(source_task.interface, learner.task.interface, source_settings.aids)
    _check_settings(source_settings, learner.settings)
    table = bool(source_settings.table)
    copy = _from_table if table else _from_network
    copy(learner.controller, _Fit(source_task, learner.task, table), source_settings, weights)


def _misfit(cause: str) -> GndslError:
    return GndslError(f"Cannot start from that run. {cause}.")


def _check_worlds(old: Interface, new: Interface, aids: bool) -> None:
    def essence(world: Interface) -> Any:
        # With aids a map may be of any size. A category may have any number of values.
        arrays = [
            (name, a.kind, (aids and a.legend) or a.shape) for name, a in world.arrays.items()
        ]
        return arrays, world.actions

    if essence(old) != essence(new):
        raise _misfit(f"It was trained with {old.summary()}; this world has {new.summary()}")


def _check_settings(old: Settings, new: Settings) -> None:
    for name in ("table", *(() if old.table else _SHAPING_NETWORKS)):
        theirs, ours = (str(getattr(settings, name)).lower() for settings in (old, new))
        if theirs != ours:
            raise _misfit(f"Its setting `{name}` is {theirs}, and here it is {ours}. Set the same")


class _Fit:
    """What the new task's features, goals and skills were called in the old one."""

    def __init__(self, old: Task, new: Task, table: bool) -> None:
        self.old = old
        self._features: dict[str, str] = {}
        for feature in new.plan.space:
            alike = [f for f in old.plan.space if f.type == feature.type]
            found = [f for f in alike if f.fact == feature.fact]
            found += [f for f in alike if f.name == feature.name]
            self._features[feature.name] = found[0].name if found else f"<new> {feature.name}"

        # Options are the same if their tests are, or else their patterns, or else their names.
        self._goals: dict[str, str] = {}
        self.skills: dict[int, int] = {}
        known: dict[Hashable, int] = {}
        for option, marks in enumerate(_marks(old, table)):
            for mark in marks:
                known.setdefault(mark, option)
        theirs, ours = (t.options.keys if table else t.options.skills for t in (old, new))
        old_goals = {goal.name for goal in old.plan.goals}
        for option, marks in enumerate(_marks(new, table)):
            renamed = (self._renamed(m) if isinstance(m, Expr) else m for m in marks)
            match = next((known[mark] for mark in renamed if mark in known), None)
            if match is not None:
                self.skills.setdefault(int(ours[option]), int(theirs[match]))
                if (name := new.options[option].name) not in old_goals:
                    self._goals[name] = old.options[match].name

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
            was = tables.get(kind, {}).get(owner, None if kind == "skill" else owner)
            was = self._renamed(owner) if kind == "history" else was
            found.append(places.get((kind, was, part), -1))
        return np.array(found, np.intp)

    def controller(self, settings: Settings, width: int, numbers: int) -> Controller:
        """The old low level, which saw the goal space if its inputs are as many as that takes."""
        for augmented in (True, False):
            cpu = settings.model_copy(update={"device": "cpu"})
            controller = Controller(self.old, cpu, 0, augmented)
            if (controller.width, len(controller.encoder.centre)) == (width, numbers):
                return controller
        raise _misfit("Its weights do not fit its own spec")


def _marks(task: Task, table: bool) -> list[list[Hashable]]:
    """For each option, what it may be known by, the surest first. A table has no patterns."""
    plan = task.plan
    goals = (plan.goals[option.goal] for option in task.options[: task.options.wait])
    tests = [(plan.predicates[goal.when], goal.toward, goal.name) for goal in goals]
    if isinstance(plan, CandidateSpace):
        tests += [(one.when, one.toward, one.name) for one in plan.candidates if one.goal is None]
    marks: list[list[Hashable]] = [
        [when, name] if table else [when, pattern(when, toward), name]
        for when, toward, name in tests
    ]
    marks.insert(task.options.wait, [None])
    return marks


def _from_network(new: Controller, fit: _Fit, settings: Settings, weights: Weights) -> None:
    fresh: Arrays = new.q.weights()
    first, seen = weights["first.weight"], fresh["first.weight"].shape[1] - new.width
    old = fit.controller(settings, first.shape[1] - seen, len(weights["centre"]))
    theirs, ours = old.encoder.names(), new.encoder.names()
    fit.skills[new.roaming_skill] = old.roaming_skill
    columns = fit.columns(theirs, ours)
    # A new input starts with no effect, and a new skill as the mean of the old ones.
    layer = np.where(columns >= 0, first[:, columns], 0)
    skills = np.array([kind == "skill" for kind, _, _ in ours])
    old_skills = np.flatnonzero([kind == "skill" for kind, _, _ in theirs])
    layer[:, skills & (columns < 0)] = first[:, old_skills].mean(axis=1, keepdims=True)
    try:
        new.q.load_weights({**weights, "first.weight": np.hstack([layer, first[:, old.width :]])})
    except (ValueError, KeyError) as error:
        raise _misfit(f"Its network is of another shape: {error}") from error
    new.updates = int(weights["updates"]) * old.roams
    numbers = columns[: len(new.encoder.centre)]
    for name in ("centre", "spread"):
        getattr(new.encoder, name)[numbers >= 0] = weights[name][numbers[numbers >= 0]]


def _from_table(new: Controller, fit: _Fit, settings: Settings, weights: Weights) -> None:
    keys, values = weights["keys"], weights["values"][:, 1:]
    old = fit.controller(settings, keys.shape[1], len(weights["centre"]))
    theirs, ours = old.encoder.names(), new.encoder.names()
    columns = fit.columns(theirs, ours)
    for (kind, owner, part), column in zip(ours, columns.tolist(), strict=True):
        if kind == "feature" and part[0] != "flag" and column < 0:
            raise _misfit(f"Its table has no place for `{owner}`: only a `bool` can be added")
    skill = ours.index(("key", "", 0))
    keys = np.where(columns >= 0, keys[:, columns], np.float32(0))
    rows = [np.flatnonzero(keys[:, skill] == was) for was in fit.skills.values()]
    kept = np.concatenate(rows)
    if not len(kept):
        raise _misfit("Its table has none of this spec's goals or candidates")
    keys = keys[kept]
    keys[:, skill] = np.repeat(list(fit.skills), list(map(len, rows)))
    keys, first = np.unique(keys, axis=0, return_index=True)
    assert isinstance(new.q, TableQ)
    new.q.inherit(keys, values[:, kept[first]])
