"""Settles what a plan can and cannot do.

The model checker lists every state, and its record answers every question. Two things can stop
that: too many states, or a predicate whose past it follows only loosely. Then `fallback.py` answers
what it can, and the rest is left not proved.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.analysis.pay import Pay
from gndsl_compiler.lint.analysis.record import Record, Trail
from gndsl_compiler.lint.analysis.shape import ANYWHERE, Arc, Shape
from gndsl_compiler.lint.analysis.work import allowance, is_listable
from gndsl_compiler.semantics.rule import SUCCESS


class Proofs(Protocol):
    """The means to show that what a record lacks cannot happen. A target of None is `end`."""

    def bounds(self, target: int | None) -> Iterator[Record]:
        """Records of all that can happen to the target."""

    def too_late(self, target: int | None) -> bool:
        """Whether some deadline leaves no time for it."""

    def always_true(self, goal: int) -> bool:
        """Whether it plainly holds whenever it becomes next."""


@dataclass
class Behaviour:
    """`record` holds only what can really happen, and if it is `exact` it holds all of that."""

    record: Record
    # Proved: goals never achieved (only the first of each run of them), alternatives never
    # taken, goals true whenever they become next, and an `end` never reached.
    unachieved: list[int] = field(default_factory=list)
    untaken: list[Arc] = field(default_factory=list)
    stale: list[int] = field(default_factory=list)
    endless: bool = False
    # What was not settled: the goal that it is about, if any, and the claim.
    doubts: list[tuple[int | None, str]] = field(default_factory=list)

    @cached_property
    def offered(self) -> dict[Arc, tuple[int, Trail]]:
        return self.record.offered()

    @cached_property
    def first_offered(self) -> dict[int, tuple[int, Trail]]:
        """By goal, nearest first."""
        found: dict[int, tuple[int, Trail]] = {}
        for arc, where in self.offered.items():
            found.setdefault(arc.goal, where)
        return found


def study(shape: Shape, logic: Logic, pay: Pay) -> Behaviour:
    listable = is_listable(shape)
    found = _settle(shape, logic, pay, _whole(shape, logic) if listable else None)
    # Guards may leave a wide net few states after all, which is worth a try only if it matters.
    if found.doubts and not listable and (whole := _whole(shape, logic)):
        return _settle(shape, logic, pay, whole)
    return found


def _whole(shape: Shape, logic: Logic) -> Record | None:
    from gndsl_compiler.lint.analysis.model_checker import model_check

    return model_check(shape, logic, allowance(shape))


def _settle(shape: Shape, logic: Logic, pay: Pay, whole: Record | None) -> Behaviour:
    if whole and whole.exact:
        _note_fresh_starts(whole, logic)
        return _judge(whole, None)
    from gndsl_compiler.lint.analysis.fallback import Fallback

    record = Record(shape)
    _note_fresh_starts(record, logic)
    fallback = Fallback(record, logic, pay, whole)
    behaviour = _judge(record, fallback)
    behaviour.doubts += [(None, claim) for claim in fallback.open_claims()]
    return behaviour


def _note_fresh_starts(record: Record, logic: Logic) -> None:
    """No step makes the first goals next, so any that can be false counts as fresh."""
    shape = record.shape
    for goal in shape.choices(shape.rule.start):
        when = shape.plan.predicates[shape.plan.goals[goal].when]
        if logic.possible([(when, False)]) != "impossible":
            record.fresh.add(goal)


def _judge(record: Record, proofs: Proofs | None) -> Behaviour:
    """Proves or doubts what the record lacks. An exact record needs no `proofs`."""
    found, shape = Behaviour(record), record.shape
    goals = shape.plan.goals

    def proves(goal: int | None, claim: str, seen: Callable[[Record], bool]) -> bool:
        if proofs is None or any(not seen(bound) for bound in proofs.bounds(goal)):
            return True
        found.doubts.append((goal, claim))
        return False

    def too_late(target: int | None) -> bool:
        return proofs is not None and proofs.too_late(target)

    def judge_goal(goal: int) -> None:
        if too_late(goal) or proves(goal, "can be achieved", lambda bound: bound.achieves(goal)):
            found.unachieved.append(goal)

    def judge_arc(arc: Arc) -> None:
        def takes(bound: Record) -> bool:
            return Arc(bound.shape.kin[arc.place], arc.goal) in bound.taken

        if proves(arc.goal, "can be taken wherever it is offered", takes):
            found.untaken.append(arc)

    def judge_freshness(goal: int) -> None:
        plain = proofs is not None and proofs.always_true(goal)
        if plain or proves(goal, "is ever false on becoming next", lambda one: goal in one.fresh):
            found.stale.append(goal)

    # What lies behind a fault, or behind a goal that is never achieved, is no finding of its own.
    blocked = [place for state, _ in record.deadlocks() for place in state.paths]
    blocked += [place for move in record.faulty() for place in move.state.paths]
    for goal in found.first_offered:
        if not record.achieves(goal):
            judge_goal(goal)
            blocked.append(goals[goal].after)
        elif goal not in record.fresh:
            judge_freshness(goal)
    # A goal that cannot be achieved may well fail the episode for those that are next beside it.
    spoilt = {found.first_offered[goal][1] for goal in found.unachieved}
    found.doubts = [
        (goal, claim)
        for goal, claim in found.doubts
        if goal is None or found.first_offered[goal][1] not in spoilt
    ]
    for arc in found.offered:
        if arc.place != ANYWHERE and arc not in record.taken and record.achieves(arc.goal):
            judge_arc(arc)
    behind = shape.downstream(blocked)
    owners = {goal.after: index for index, goal in enumerate(goals)}
    for place in shape.connected:
        if place in owners and place not in behind and not record.achieves(owners[place]):
            judge_goal(owners[place])
            behind |= shape.downstream([place])
    if shape.end in shape.connected and shape.end not in behind and not record.succeeds:
        found.endless = too_late(None) or proves(
            None, "`end` can be reached", lambda bound: SUCCESS in bound.reached
        )
    return found
