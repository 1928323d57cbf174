"""A reward machine that was read from a file, and the guards of its transitions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from gndsl_compiler import limits
from gndsl_compiler.formats import FormatError
from gndsl_compiler.plan import Env, Expr, Feature, Rewards
from gndsl_compiler.semantics.symbolic_formula import Formula, Writer, join
from gndsl_compiler.semantics.symbolic_logic import (
    MAX_PREDICATE_NODES,
    Guard,
    Propositions,
    TooLarge,
    check_width,
)

if TYPE_CHECKING:
    from gndsl_compiler.semantics.solver import Solver

Ending = Literal["succeeded", "failed"]
# What a step does that no transition matches.
Unmatched = Literal["fail", "stay"]

MAX_TRANSITIONS = 2 * limits.GOALS
MAX_TRANSITIONS_OF_A_STATE = 1_024
# In one formula of the text format, whose normal form can be far longer than a guard.
MAX_LITERALS = 20_000


@dataclass(frozen=True)
class Edge:
    """A transition. `name`, `toward` and `event` describe its goal, where the file has one.

    Beside `reward` it pays each of `earns`, which read features.
    """

    formula: Formula
    to: int | Ending
    reward: float
    name: str | None = None
    toward: Expr | None = None
    event: bool = False
    earns: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Machine:
    """A state takes its first edge that matches. If none does, the episode fails and pays 0.

    An edge's reward includes its part of `rewards`, unless that is a `step` that reads features.
    """

    name: str
    space: Sequence[Feature]
    propositions: Sequence[Expr]
    rewards: Rewards
    start: int
    states: Mapping[int, Sequence[Edge]]
    env: Env | None = None
    agent: Expr | None = None


def check_size(transitions: int) -> None:
    if transitions > MAX_TRANSITIONS:
        raise FormatError(f"it has more than the limit of {MAX_TRANSITIONS:,} transitions")


class Logic:
    """Reasons about formulas over some distinct propositions."""

    def __init__(self, propositions: Sequence[Expr], space: Sequence[Feature]) -> None:
        self.propositions, self._space = Propositions(propositions), space
        self.text = Writer(self.propositions, ()).text

    def guard(self, formula: Formula) -> Guard:
        return self.propositions.guard(formula.expr(self.propositions.exprs))

    def exclusive(self, edges: Sequence[Edge]) -> list[Edge]:
        """Edges of which exactly one applies on any step, less those that never can."""
        if len(edges) > MAX_TRANSITIONS_OF_A_STATE:
            limit = f"{MAX_TRANSITIONS_OF_A_STATE:,} transitions"
            raise FormatError(f"a state has more than the limit of {limit}")
        check_width(len({index for edge in edges for index in edge.formula.reads()}))
        return [edge for edge, guard in self._in_turn(edges) if self._possible(guard)]

    def _in_turn(self, edges: Sequence[Edge]) -> Iterator[tuple[Edge, Guard]]:
        edges = [*edges, Edge(Formula("and"), "failed", 0.0)]
        writer, left = None, self.propositions.true
        for index, edge in enumerate(edges):
            written = self.guard(edge.formula)
            guard, left = written & left, left & ~written
            if left.node_count() > MAX_PREDICATE_NODES:
                limit = f"{MAX_PREDICATE_NODES:,} nodes"
                raise TooLarge(f"the formulas of one state need more than the limit of {limit}")
            if not guard.satisfiable():
                continue
            if guard == written:
                yield edge, guard
                continue
            exprs = self.propositions.exprs
            writer = writer or Writer(self.propositions, [e.formula.expr(exprs) for e in edges])
            case = tuple((other, other == index) for other in range(index + 1))
            yield replace(edge, formula=writer.formula(guard, [case])), guard

    def _possible(self, guard: Guard) -> bool:
        if self.propositions.reads_only_flags(guard):
            return True
        return self._solver.possible(guard) != "impossible"

    @cached_property
    def _solver(self) -> "Solver":
        from gndsl_compiler.semantics.solver import Solver

        return Solver(self._space, self.propositions)

    def shortened(self, formula: Formula, given: Guard) -> Formula:
        """The formula, less the parts that make no difference where `given` holds."""
        if formula.op == "or":
            return self.shortened(formula.negated(), given).negated()
        parts = [
            *(Formula("and", (index,)) for index in formula.true),
            *(Formula("and", (), (index,)) for index in formula.false),
            *formula.parts,
        ]
        guards = [self.guard(part) for part in parts]
        later = list(accumulate(reversed(guards), Guard.__and__, initial=self.propositions.true))
        kept = []
        for part, guard, rest in zip(parts, guards, reversed(later[:-1]), strict=True):
            if (given & rest & ~guard).satisfiable():
                kept.append(self.shortened(part, given & rest) if part in formula.parts else part)
                given &= self.guard(kept[-1])
        return join("and", kept)
