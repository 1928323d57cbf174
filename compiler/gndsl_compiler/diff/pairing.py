"""Puts two nets in one goal space, in which each feature is called by its fact."""

from dataclasses import replace

from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import Expr, Feature, Variant
from gndsl_compiler.semantics.solver import Step, plain_value
from gndsl_compiler.semantics.values import FACT_MARK

# For two types that one value can have, the type of the values that suit both.
_BOTH = {frozenset(("int", "float")): "int", frozenset(("point", "pose")): "pose"}


class Pairing:
    def __init__(self, old: GoalNet, new: GoalNet) -> None:
        shared: dict[str, Feature] = {}
        readers: dict[str, tuple[list[Feature], list[Feature]]] = {}
        for side, net in enumerate((old, new)):
            for feature in net.space:
                known = shared.setdefault(feature.fact, replace(feature, name=feature.fact))
                shared[feature.fact] = _narrowed(known, feature)
                readers.setdefault(feature.fact, ([], []))[side].append(feature)
        self.space = tuple(shared.values())
        self.old, self.new = self._paired(old), self._paired(new)
        # A spec refuses a name that it lacks, so only a name that means the same in both will do.
        self._keys: dict[str, list[str]] = {}
        for fact, (ours, theirs) in readers.items():
            same = {one.name for one in ours} == {one.name for one in theirs}
            same &= len({one.type for one in ours + theirs}) == 1
            self._keys[fact] = [one.name for one in ours] if same else [FACT_MARK + fact]

    def line(self, step: Step) -> Step:
        """A whole line of a trace that both specs can read, from the values of some facts."""
        return {
            key: step[feature.fact] if feature.fact in step else plain_value(feature)
            for feature in self.space
            for key in self._keys[feature.fact]
        }

    def _paired(self, net: GoalNet) -> Variant:
        facts = {feature.name: feature.fact for feature in net.space}

        def by_fact(expr: Expr) -> Expr:
            if expr.op == "feature":
                return Expr("feature", expr.type, name=facts[expr.name or ""])
            return Expr(expr.op, expr.type, tuple(map(by_fact, expr.args)), expr.value, expr.name)

        rewards = replace(net.rewards, step=by_fact(net.rewards.step))
        predicates = tuple(map(by_fact, net.predicates))
        return Variant(self.space, predicates, net.goals, rewards, net.flow)


def _narrowed(known: Feature, feature: Feature) -> Feature:
    problem = f'the specs cannot be compared: fact "{feature.fact}" is read'
    if known.type != feature.type:
        both = _BOTH.get(frozenset((known.type, feature.type)))
        if both is None:
            raise GndslError(f"{problem} both as `{known.type}` and as `{feature.type}`")
        return known if known.type == both else replace(known, type=feature.type)
    values = tuple(value for value in known.values if value in feature.values)
    if known.type == "enum" and not values:
        raise GndslError(f"{problem} as two enumerations that have no value in common")
    return replace(known, values=values)
