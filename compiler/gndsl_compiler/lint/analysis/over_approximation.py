"""Over-approximations of a net that is too large to list: they allow all that it can do, and more.

Both kinds are existential abstractions (Clarke, Grumberg and Long, 1994), made by the branch
reduction of `branches.py` and `prerequisites.py`. `of_flows` forgets the predicates and follows one
branch at a time, so a net of 30 branches has some 30 states, not 2^30. Each real fault shows there
too, so their absence is a proof, and a fault is only a suspicion. `Slices` keeps the predicates,
and a few whole branches.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from gndsl_compiler.lint.analysis.branches import (
    Bundle,
    bundles,
    one_branch_at_a_time,
    only_branches_of,
)
from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.analysis.prerequisites import may_run_out, only_flows, only_gates_of
from gndsl_compiler.lint.analysis.record import Record, Trail
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.lint.analysis.work import CASE_COST, allowance
from gndsl_compiler.plan import Variant, features_read
from gndsl_compiler.semantics.rule import State
from gndsl_compiler.semantics.symbolic_budget import Budget, TooLarge

_NEIGHBOURS = 3


@dataclass
class Approximation:
    """Some of its goals are stand-ins: in `joins` for the other branches of a synchronisation,
    and in `ends` for all that an `end after` needs. Paths that have stopped wait for `parking`."""

    record: Record
    joins: dict[int, int] = field(default_factory=dict)
    ends: dict[int, int] = field(default_factory=dict)
    parking: int | None = None
    guarded: bool = True
    # Whether every way to get stuck shows in the record.
    complete: bool = True

    def stuck(self) -> list[tuple[State, Trail]]:
        """Where all paths wait, a forgotten guard may close whatever other arcs they have."""
        if self.guarded:
            return self.record.deadlocks()
        waits, parked = self.record.shape.rule.waits, [self.parking]
        found = self.record.waiting()
        return [one for one in found if any(waits[place] != parked for place in one[0].paths)]


def of_flows(whole: Shape) -> Approximation:
    """What happens if any next goal can be achieved, alone, on any step."""
    flows, ends, parking = only_flows(whole) if whole.plan.flow.gates else (whole, {}, None)
    merged, joins = one_branch_at_a_time(flows)
    joins = {goal: sync for goal, sync in joins.items() if sync != parking}
    plan = Variant.of(merged.plan)
    plan.goals = tuple(
        replace(goal, when=index, avoid=None, keep=None) for index, goal in enumerate(plan.goals)
    )
    scopes = tuple(replace(scope, avoid=None, keep=None) for scope in plan.flow.scopes)
    plan.flow = replace(plan.flow, scopes=scopes)
    found = Approximation(Record(Shape(plan)), joins, ends, parking, guarded=False)
    found.complete = not may_run_out(whole)
    try:
        _interleave(found.record, allowance(whole))
    except TooLarge:
        found.complete = False
    return found


def _interleave(record: Record, budget: Budget) -> None:
    shape = record.shape
    queue = [shape.rule.start]
    for state in queue:
        choices, trail = shape.choices(state), record.reached[state]
        for goal in choices:
            narrowed = shape.alone(state, goal)
            outcome = shape.rule.step(narrowed, goal.__eq__)
            paths = outcome.state.paths
            looked = len(choices) // (1 if narrowed is state else 16)
            looked += sum(len(shape.routes(place)) for place in paths) // 4
            budget.spend((CASE_COST + looked) / 2)  # it builds no guards
            if paths:
                alike = (shape.kin[paths[0]],) if len(paths) == 1 else paths
                outcome = outcome._replace(state=State(alike))
                if outcome.state not in record.reached:
                    queue.append(outcome.state)
            record.note(state, outcome, trail)


class Slices:
    """Model-checks nets in which only the branches around one goal are left."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._listed: dict[object, Record | None] = {}

    def around(self, target: int | None) -> Iterator[Record]:
        """First with the goal's own branch, then with those that share its rarest features."""
        plan = self._shape.plan
        goal = len(plan.goals) - 1 if target is None else target
        if (self._bundles or plan.flow.gates) and self._budget.spent < self._budget.limit:
            yield from filter(None, [self._list([goal], with_needs=True)])
            yield from filter(None, [self._list([goal, *self._neighbours(goal)], with_needs=False)])

    @cached_property
    def _bundles(self) -> list[Bundle]:
        return bundles(self._shape)

    @cached_property
    def _budget(self) -> Budget:
        return allowance(self._shape)

    @cached_property
    def _reads(self) -> list[set[str]]:
        plan = self._shape.plan
        names = [features_read(predicate) for predicate in plan.predicates]
        guards = map(self._shape.guards, range(len(plan.goals)))
        return [
            names[goal.when].union(*(names[guard] for guard in (*avoids, *keeps)))
            for goal, (avoids, keeps) in zip(plan.goals, guards, strict=True)
        ]

    def _neighbours(self, goal: int) -> list[int]:
        reads = self._reads
        readers = Counter(name for names in reads for name in names)
        ties = {
            other: sum(1 / readers[name] for name in names & reads[goal])
            for other, names in enumerate(reads)
            if other != goal and names & reads[goal]
        }
        return sorted(ties, key=lambda other: -ties[other])[:_NEIGHBOURS]

    def _list(self, goals: list[int], with_needs: bool) -> Record | None:
        from gndsl_compiler.lint.analysis.model_checker import model_check

        places = {self._shape.plan.goals[goal].after for goal in goals}
        branches = (branch for bundle in self._bundles for branch in bundle.branches)
        firsts = frozenset(one.first for one in branches if not places.isdisjoint(one.places))
        gated = bool(self._shape.plan.flow.gates)
        key = (firsts, *goals, with_needs) if gated else firsts
        if key not in self._listed:
            part = only_gates_of(self._shape, goals, with_needs) if gated else self._shape
            part = only_branches_of(part, self._bundles, goals)
            self._listed[key] = model_check(part, Logic(part.plan), self._budget)
            self._budget.spent += 2 * CASE_COST * len(part.plan.goals)
        return self._listed[key]
