"""Two nets stepping side by side, on guards over the propositions of both."""

from collections.abc import Hashable, Iterator
from copy import copy
from typing import NamedTuple

from gndsl_compiler.diff.pairing import Pairing
from gndsl_compiler.diff.payments import Payments
from gndsl_compiler.plan import Expr, Goal, Scope, amounts, walk
from gndsl_compiler.semantics.rule import Outcome, State
from gndsl_compiler.semantics.symbolic import Explorer
from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions, spelling
from gndsl_compiler.semantics.symbolic_search import Edge

Pair = tuple[State, State]
# Where a step leads. None is a step on which the two pay differently or end differently.
Edges = dict[Pair | None, Guard]


class Question(NamedTuple):
    """The kind of trace to look for.

    It may begin with a state at reset, and may end with an environment that terminates. With
    `single_flags`, at most one flag holds on each step.
    """

    reset: bool = False
    terminates: bool = False
    single_flags: bool = False


class Product:
    """A system for the symbolic search, in which an edge that leads nowhere is a difference."""

    def __init__(self, pairing: Pairing) -> None:
        old, new = pairing.old, pairing.new
        self._paid = [
            amount for plan in (old, new) for amount in (plan.rewards.step, *amounts(plan))
        ]
        counted = (part.args[0] for one in self._paid for part in walk(one) if part.op == "number")
        self.propositions = Propositions([*old.predicates, *new.predicates, *counted])
        self.propositions.add_pasts()
        self._old, self._new = Explorer(old, self.propositions), Explorer(new, self.propositions)
        self.start = self._old.rule.start, self._new.rule.start
        self._payments = Payments(old, new, self.propositions)
        self.rounded = self._payments.rounded
        self._edges: dict[Pair, Edges] = {}
        self._allowed, self._terminates = self.propositions.true, False

    def questions(self, single_flags_first: bool) -> Iterator[Question]:
        """The kinds of trace that could tell the nets apart, plainest first."""
        old, new = self._old.plan, self._new.plan
        read = (*self.propositions.exprs, *self._paid)
        looks_back = any(part.op == "prev" for expr in read for part in walk(expr))
        if single_flags_first:
            yield Question(single_flags=True)
        for terminates in (False, True)[: 1 + (old.rewards.fail != new.rewards.fail)]:
            for reset in (False, True)[: 1 + looks_back]:
                yield Question(reset, terminates)

    def asking(self, question: Question) -> "Product":
        """The product with the steps that the question allows."""
        narrowed, propositions = copy(self), self.propositions
        narrowed._terminates = question.terminates
        if question.single_flags:
            none = propositions.true
            for expr, flag in zip(propositions.exprs, propositions.variables, strict=True):
                if expr.op == "feature":
                    narrowed._allowed, none = flag.ite(none, narrowed._allowed), none & ~flag
        return narrowed

    def same_net(self) -> bool:
        """Whether only names and spelling differ, which needs no state to be listed."""
        return _shape(self._old) == _shape(self._new)

    def edges(self, state: Pair, given: Guard) -> Iterator[Edge[Pair, None]]:
        """The steps out of a pair of running states, without those that end both alike."""
        for to, guard in self._all_edges(state).items():
            if (guard := guard & given & self._allowed).satisfiable():
                # Where both would go on, an environment that terminates pays each its own `fail`.
                yield Edge(None, guard, None if self._terminates else to)

    def reads(self, state: Pair) -> Iterator[Expr]:
        propositions = self.propositions
        for guard in self._all_edges(state).values():
            yield from (propositions.exprs[index] for index in sorted(propositions.support(guard)))

    def _all_edges(self, pair: Pair) -> Edges:
        if pair not in self._edges:
            found: Edges = {}
            for ours in self._old.successors(pair[0]):
                for theirs in self._new.cases(pair[1], ours.guard):
                    differs = self._differs(ours.outcome, theirs.outcome)
                    ways: Edges = {None: theirs.guard & differs}
                    if ours.outcome.state.status == "running" and not differs.valid():
                        ways[ours.outcome.state, theirs.outcome.state] = theirs.guard
                    for to, guard in ways.items():
                        if guard.satisfiable():
                            found[to] = found[to] | guard if to in found else guard
            self._edges[pair] = found
        return self._edges[pair]

    def _differs(self, ours: Outcome, theirs: Outcome) -> Guard:
        if ours.state.status != theirs.state.status:
            return self.propositions.true
        return self._payments.differ(ours, theirs)


def _shape(explorer: Explorer) -> Hashable:
    """All that the step rule reads from a plan, with guards in place of predicates."""
    plan, flow = explorer.plan, explorer.plan.flow

    def clauses(part: Goal | Scope, *when: int) -> Hashable:
        predicates = (*when, part.avoid, part.keep)
        guards = (None if index is None else explorer.predicate(index) for index in predicates)
        amounts = (amount and spelling(amount) for amount in (part.step, part.bonus))
        return *guards, *amounts, part.reward, part.after

    return (
        tuple((clauses(goal, goal.when), goal.scope) for goal in plan.goals),
        tuple((clauses(scope), scope.parent, scope.start) for scope in flow.scopes),
        tuple((p.scope, tuple((way.kind, way.index) for way in p.ways)) for p in flow.places),
        (flow.splits, flow.syncs, flow.gates),
        (plan.rewards.end, plan.rewards.fail, spelling(plan.rewards.step)),
    )
