"""Finds the predicates that cannot hold, and mends them so that the rest can still be checked."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING

from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.plan import Variant

if TYPE_CHECKING:
    from gndsl_compiler.semantics.solver import Verdict


@dataclass
class Predicates:
    """An owner is the name of a goal or composite, or "" for the net."""

    # The net, with a free flag for each `when` that cannot be met, and without hopeless guards.
    mended: Variant
    # The predicates, by (owner, word), that can never hold, and that the solver could not decide.
    impossible: dict[tuple[str, str], int] = field(default_factory=dict)
    undecided: dict[tuple[str, str], int] = field(default_factory=dict)
    # Each goal that an `avoid` always closes, and the owners of the guards that do it.
    closed: dict[int, list[str]] = field(default_factory=dict)
    # The owners of each `avoid` that always holds.
    always_closed: list[str] = field(default_factory=list)


def check_predicates(shape: Shape, logic: Logic) -> Predicates:
    net = shape.plan
    found = Predicates(Variant.of(net))

    @cache
    def possible(holds: tuple[int, ...], fails: tuple[int, ...] = ()) -> "Verdict":
        wishes = [(net.predicates[one], True) for one in holds]
        return logic.possible([*wishes, *((net.predicates[one], False) for one in fails)])

    def can_hold(owner: str, word: str, predicate: int | None) -> bool:
        # `avoid false` is how a use of a template says that it has nothing to avoid.
        if predicate is None or (word == "avoid" and net.predicates[predicate].op == "const"):
            return True
        verdict = possible((predicate,))
        if verdict != "possible":
            (found.impossible if verdict == "impossible" else found.undecided)[owner, word] = (
                predicate
            )
        return verdict != "impossible"

    def guards(owner: str, avoid: int | None, keep: int | None) -> tuple[int | None, int | None]:
        can_hold(owner, "avoid", avoid)
        if avoid is not None and possible((), (avoid,)) == "impossible":
            found.always_closed.append(owner)
            avoid = None
        return avoid, keep if can_hold(owner, "keep", keep) else None

    owners = ["", *(scope.name for scope in net.flow.scopes[1:])]
    scopes, goals = [], []
    for owner, scope in zip(owners, net.flow.scopes, strict=True):
        avoid, keep = guards(owner, scope.avoid, scope.keep)
        scopes.append(replace(scope, avoid=avoid, keep=keep))
    for index, goal in enumerate(net.goals):
        when = goal.when
        avoid, keep = guards(goal.name, goal.avoid, goal.keep)
        around = {owners[scope]: scopes[scope].avoid for scope in shape.rule.lineage[goal.scope]}
        avoids = {key: one for key, one in {**around, goal.name: avoid}.items() if one is not None}
        if not can_hold(goal.name, "when", when):
            when = found.mended.free_predicate()
        elif avoids and possible((when,), tuple(avoids.values())) == "impossible":
            alone = [
                key for key, one in avoids.items() if possible((when,), (one,)) == "impossible"
            ]
            found.closed[index] = alone[-1:] or list(avoids)
            when, avoid = found.mended.free_predicate(), None
        same = (when, avoid, keep) == (goal.when, goal.avoid, goal.keep)
        goals.append(goal if same else replace(goal, when=when, avoid=avoid, keep=keep))
    found.mended.goals, found.mended.flow = tuple(goals), replace(net.flow, scopes=tuple(scopes))
    return found
