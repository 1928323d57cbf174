"""Puts a new net in the terms of the one that an agent was trained with."""

from dataclasses import replace
from typing import TypeVar

from gndsl.mdp.literals import atoms_of
from gndsl.mdp.product import ProductMDP
from gndsl.mdp.task import Task
from gndsl.worlds.facts import nearest
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Expr, Feature, Goal, Scope, features_read, show
from gndsl_compiler.targets.gnet import GNetPlan

_Part = TypeVar("_Part", Goal, Scope)


class Translated(Task):
    """The task of `plan`. Its rows begin as those of `home` do, so one encoder reads both."""

    def __init__(self, plan: GNetPlan, home: Task) -> None:
        super().__init__(_translate(plan, home), home.interface)
        self.home = home
        # A step reward must not bring back the idle actions, whose values were never learned.
        has_sets = bool(home.blank().earlier.size)
        self.mdp = ProductMDP(self.rule, self.stacker, plan.rewards.fail, False, has_sets)


def _translate(plan: GNetPlan, trained: Task) -> GNetPlan:
    rename, home = _Renaming(plan, trained), trained.plan
    # A row remembers what the predicates read, in their order.
    history = [
        one if one.type == "bool" else Expr("exists", "bool", (one,))
        for one in trained.row_layout.history
    ]

    def shifted(predicate: int | None) -> int | None:
        return None if predicate is None else predicate + len(history)

    def moved(part: _Part) -> _Part:
        return replace(
            part,
            avoid=shifted(part.avoid),
            keep=shifted(part.keep),
            bonus=part.bonus and rename(part.bonus),
            step=part.step and rename(part.step),
        )

    fields = {
        "space": home.space,
        "agent": home.agent,
        "predicates": (*history, *map(rename, plan.predicates)),
        "goals": tuple(
            replace(moved(goal), when=goal.when + len(history), toward=rename.if_known(goal.toward))
            for goal in plan.goals
        ),
        "flow": replace(plan.flow, scopes=tuple(map(moved, plan.flow.scopes))),
        "rewards": replace(plan.rewards, step=rename(plan.rewards.step)),
    }
    return plan.model_copy(update=fields)


class _Renaming:
    """A feature is known by its fact. One that has no `from` may also be known by its name, and
    such a flag may spell out a comparison, as the proposition `"x > 5"` does."""

    def __init__(self, plan: GNetPlan, trained: Task) -> None:
        self._name, self._theirs = plan.name, trained.plan.space
        self._ours = {feature.name: feature for feature in plan.space}
        atoms = (atom for one in trained.plan.predicates for atom in atoms_of(one))
        self._spelt = {show(atom): atom for atom in atoms}

    def __call__(self, expr: Expr) -> Expr:
        if expr.op != "feature":
            return replace(expr, args=tuple(map(self, expr.args)))
        ours = self._ours[expr.name or ""]
        if theirs := self._match(ours):
            self._check_viewpoints(ours, theirs)
            return replace(expr, name=theirs.name)
        if ours.type == "bool" and ours.fact in self._spelt:
            return self._spelt[ours.fact]
        raise GndslError(f"{self._name} needs {self._unknown(ours)}")

    def if_known(self, expr: Expr | None) -> Expr | None:
        if expr is None or not all(self._match(self._ours[name]) for name in features_read(expr)):
            return None
        return self(expr)

    def _match(self, ours: Feature) -> Feature | None:
        alike = [one for one in self._theirs if (one.type, one.values) == (ours.type, ours.values)]
        found = [one for one in alike if one.fact == ours.fact]
        found.sort(key=lambda one: one.name != ours.name)
        found += [one for one in alike if one.name == ours.name == ours.fact]
        return found[0] if found else None

    def _check_viewpoints(self, ours: Feature, theirs: Feature) -> None:
        if theirs.seen_from is None or ours.seen_from == ():
            return
        if ours.seen_from is None or not set(map(self, ours.seen_from)) <= set(theirs.seen_from):
            raise GndslError(
                f"{self._name} measures the set `{ours.name}` from a point that the run never did. "
                "Train again with that predicate in the spec."
            )

    def _unknown(self, ours: Feature) -> str:
        for theirs in self._theirs:
            if ours.name == theirs.name or ours.fact == theirs.fact:
                return (
                    f"the feature `{_declared(ours)}`, and the run learned `{_declared(theirs)}`."
                    + f" It also knows: {', '.join(self._spelt)}." * (ours.type != theirs.type)
                )
        known = [one.name for one in self._theirs if one.type == ours.type]
        known += self._spelt if ours.type == "bool" else ()
        hint = nearest(ours.fact, known or [one.name for one in self._theirs])
        return f"the feature `{_declared(ours)}`, which the run never learned. {hint}"


def _declared(feature: Feature) -> str:
    kind = f"({', '.join(feature.values)})" if feature.type == "enum" else feature.type
    return f"{feature.name}: {kind}" + f' from "{feature.fact}"' * (feature.fact != feature.name)
