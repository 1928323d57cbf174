"""The `haigo` target: the space of sub-goals that HAI-GO filters, with the belief in each."""

from dataclasses import dataclass
from typing import Literal

from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import Expr, Flow
from gndsl_compiler.targets.base import Target, shared_fields

# The designer put a goal in the net, which says more for it than calling it a candidate does.
GOAL_PRIOR = 0.9
CANDIDATE_PRIOR = 0.5


@dataclass(frozen=True, slots=True)
class SubGoal:
    """`goal` is its index if it is one of the net's goals. A `required` one is never filtered."""

    name: str
    when: Expr
    toward: Expr | None
    prior: float
    required: bool
    goal: int | None


class CandidateSpace(Target):
    """The net's goals, then every candidate. The net in `flow` gives rewards and endings."""

    target: Literal["haigo"] = "haigo"
    flow: Flow
    candidates: tuple[SubGoal, ...]


def build(net: GoalNet) -> CandidateSpace:
    last, found = _places_before_end(net.flow), []
    for index, goal in enumerate(net.goals):
        if not goal.event:
            required, when = goal.after in last, net.predicates[goal.when]
            prior = 1.0 if required else GOAL_PRIOR
            found.append(SubGoal(goal.name, when, goal.toward, prior, required, index))
    for one in net.candidates:
        prior = CANDIDATE_PRIOR if one.prior is None else one.prior
        found.append(SubGoal(one.name, one.when, one.toward, prior, False, None))
    return CandidateSpace(**shared_fields(net), flow=net.flow, candidates=tuple(found))


def _places_before_end(flow: Flow) -> set[int]:
    """The places from which a path can come to the net's `end` without another goal of its own."""
    # For each place, the places that lead to it by ending a composite, a group or a list.
    sources: dict[int | None, list[int]] = {}
    for index, place in enumerate(flow.places):
        if any(way.kind == "end" for way in place.ways):
            after = flow.scopes[place.scope].after if place.scope else None
            sources.setdefault(after, []).append(index)
    for sync in flow.syncs:
        sources.setdefault(sync.after, []).extend(p for branch in sync.branches for p in branch)
    for gate in flow.gates:
        sources.setdefault(gate.place, []).extend(gate.needs)
    found = sources.pop(None, [])
    for index in found:
        found += sources.pop(index, [])
    return set(found)
