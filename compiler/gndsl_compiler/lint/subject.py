"""One net under the linter's eye: what the rules share, and what they give back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gndsl_compiler.diagnostics import Severity, Span
from gndsl_compiler.lint.analysis.behaviour import Behaviour, study
from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.analysis.loops import Loop, paying_loops
from gndsl_compiler.lint.analysis.pay import Pay
from gndsl_compiler.lint.analysis.predicates import check_predicates
from gndsl_compiler.lint.analysis.record import Move, Trail
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.model import GoalNet
from gndsl_compiler.model.names import Symbol
from gndsl_compiler.plan import Expr, Goal, Scope
from gndsl_compiler.semantics.rule import State
from gndsl_compiler.semantics.symbolic_facts import SharedFacts
from gndsl_compiler.semantics.symbolic_restate import normalised

_MOST_NAMED = 8


class Finding(NamedTuple):
    span: Span
    message: str
    suggestion: str | None = None


class Rule(NamedTuple):
    """Codes and labels are stable: users write them in settings."""

    code: str
    label: str
    severity: Severity
    summary: str
    check: "Callable[[Subject], Iterable[Finding]] | None" = None


class Subject:
    def __init__(self, net: GoalNet, symbols: Sequence[Symbol]) -> None:
        self.net, self.symbols = net, symbols
        shares = len({feature.fact for feature in net.space}) < len(net.space)
        facts = SharedFacts(net.space) if shares else None
        # The net as the analyses read it, and the `when` of each candidate likewise.
        self.plan, self.candidates = normalised(net, facts, [one.when for one in net.candidates])
        self.shape = Shape(self.plan)
        self.logic, self.pay = Logic(self.plan, self.candidates), Pay(self.shape)
        self.predicates = check_predicates(self.shape, self.logic)

    @cached_property
    def behaviour(self) -> Behaviour:
        plan = self.predicates.mended
        if plan == self.plan:
            return study(self.shape, self.logic, self.pay)
        return study(Shape(plan), Logic(plan), self.pay)

    @cached_property
    def paying_loops(self) -> list[Loop]:
        """Those that can pay more than `end` before a deadline comes."""
        record, least = self.behaviour.record, self.pay.least
        return [
            loop
            for loop in (paying_loops(record, least) if record.succeeds and self.pay.varies else ())
            if loop.pay(least) * min(move.until for move in loop.lap) / len(loop.lap)
            > self.net.rewards.end
        ]

    @cached_property
    def step_clauses(self) -> dict[str, Expr]:
        """Every `step`, by its owner."""
        return self._steps_of([*self.plan.goals, *self.plan.flow.scopes])

    def steps_paid(self, state: State) -> dict[str, Expr]:
        """The `step` clauses that a step from this state pays, by their owners."""
        plan, lineage = self.plan, self.shape.rule.lineage
        goals = [plan.goals[goal] for goal in self.shape.choices(state)]
        around = sorted({scope for goal in goals for scope in lineage[goal.scope]})
        return self._steps_of([*goals, *(plan.flow.scopes[scope] for scope in around)])

    def _steps_of(self, parts: list[Goal | Scope]) -> dict[str, Expr]:
        return {"": self.plan.rewards.step} | {part.name: part.step for part in parts if part.step}

    @cached_property
    def _collisions(self) -> set[Trail]:
        """The ways to each fault after which the step rule could only guess at the intent."""
        moves = self.behaviour.record.faulty()
        return {move.trail for move in moves if move.outcome.faults[0].kind != "stranded"}

    def follows_fault(self, trail: Trail) -> bool:
        return _passes(trail, self._collisions)

    def faults(self, *kinds: str) -> Iterator[tuple[str, int, Move]]:
        """The step rule's faults of these kinds, each with a shortest way to it.

        One that is only met on the way on from another is left out.
        """
        seen: set[tuple[str, int]] = set()
        told: set[Trail] = set()
        for move in self.behaviour.record.faulty():
            own = [fault for fault in move.outcome.faults if fault.kind in kinds]
            if own and seen.isdisjoint(own):
                if not _passes(move.trail.before, told | self._collisions):
                    yield own[0].kind, own[0].at, move
                told.add(move.trail)
                seen.add(own[0])

    def name(self, goal: int) -> str:
        return f"`{self.net.goals[goal].name}`"

    def names(self, goals: Iterable[int], joiner: str = "and") -> str:
        return listed([self.name(goal) for goal in goals], joiner)

    def owner(self, name: str) -> str:
        return f"`{name}`" if name else "the net"

    def place(self, place: int) -> str:
        """What a path that stands at `place` has just done."""
        net = self.net
        if goal := next((goal for goal in net.goals if goal.after == place), None):
            return f"`{goal.name}`"
        if scope := next((scope for scope in net.flow.scopes if scope.after == place), None):
            return f"`{scope.name}`"
        return f"the group on line {net.spans.places[place].line}"

    def sequence(self, goals: Iterable[int]) -> str:
        return " -> ".join(self.net.goals[goal].name for goal in goals)

    def shown(self, trail: Trail) -> str:
        """The end of a message, which gives the goals that show the finding."""
        return (
            f"; shortest sequence: start{' -> ' * bool(trail.length)}{self.sequence(trail.goals())}"
        )


def _passes(trail: Trail | None, marked: set[Trail]) -> bool:
    while trail and trail not in marked:
        trail = trail.before
    return trail is not None


def listed(words: Sequence[str], joiner: str = "and") -> str:
    if len(words) > _MOST_NAMED:
        words = [*words[: _MOST_NAMED - 1], f"{len(words) - _MOST_NAMED + 1} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)
