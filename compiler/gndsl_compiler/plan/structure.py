"""The parts of a Goal Net. Parts refer to one another by their index in the plan's tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from gndsl_compiler.plan.expressions import Expr, Type


def omitted_if(default: object) -> dict[str, Any]:
    """Marks a field that version 1 of the targets lacks: JSON has it only where it is used."""
    return {"exclude_if": lambda value: value == default}


@dataclass(frozen=True, slots=True)
class Env:
    id: str
    args: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Feature:
    """A set has at `most` so many members. `seen_from` has each point that the net measures it
    from, the agent first, or is None if one step's features do not give them all."""

    name: str
    type: Type
    fact: str
    values: tuple[str, ...] = ()
    most: int = field(default=0, kw_only=True, metadata=omitted_if(0))
    seen_from: tuple[Expr, ...] | None = field(default=(), kw_only=True, metadata=omitted_if(()))


@dataclass(frozen=True, slots=True)
class Rewards:
    end: float
    fail: float
    step: Expr


@dataclass(frozen=True, slots=True)
class Goal:
    """An atomic goal or an event. `when`, `avoid` and `keep` index the predicates.

    `after` is where a path stands once it is achieved. Achieving it pays `reward` and `bonus`,
    which holds a reward that is no constant. Each step that begins with it next pays `step`.
    """

    name: str
    event: bool
    when: int
    toward: Expr | None
    avoid: int | None
    keep: int | None
    reward: float
    scope: int
    after: int
    bonus: Expr | None = field(default=None, kw_only=True, metadata=omitted_if(None))
    step: Expr | None = field(default=None, kw_only=True, metadata=omitted_if(None))


@dataclass(frozen=True, slots=True)
class Candidate:
    """A sub-goal that may or may not help. `prior` is None where the spec gives none."""

    name: str
    when: Expr
    toward: Expr | None
    prior: float | None


@dataclass(frozen=True, slots=True)
class Scope:
    """A composite goal, or at index 0 the net. A parent comes before its children.

    `start` is the place whose ways lead in, and `after` is where a path stands once it is done.
    It pays as a goal does, and is next while any goal inside it is.
    """

    name: str
    parent: int | None
    avoid: int | None
    keep: int | None
    reward: float
    start: int
    after: int
    bonus: Expr | None = field(default=None, kw_only=True, metadata=omitted_if(None))
    step: Expr | None = field(default=None, kw_only=True, metadata=omitted_if(None))


@dataclass(frozen=True, slots=True)
class Way:
    """An arc out of a place: to a goal, into a composite or a split, or to the scope's end."""

    kind: Literal["goal", "composite", "split", "end"]
    index: int
    action: str | None = None


@dataclass(frozen=True, slots=True)
class Place:
    """Where a path can stand: at a start, before a branch, or after a goal or synchronisation."""

    scope: int
    ways: tuple[Way, ...]


@dataclass(frozen=True, slots=True)
class Split:
    """The way into a concurrent group: one place for each branch."""

    branches: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Sync:
    """Once each branch has a path on one of its places, they become one path at `after`."""

    branches: tuple[tuple[int, ...], ...]
    after: int


@dataclass(frozen=True, slots=True)
class Gate:
    """An `after` list. Once a path has come to each of `needs`, a new path appears at `place`.

    `needs` are the places after the goals and composites named; `after start` has none. The one way
    out of `place` leads to the goal, composite or end that has the list. It is `optional` unless
    its scope's end needs it.
    """

    needs: tuple[int, ...]
    place: int
    optional: bool


@dataclass(frozen=True, slots=True)
class Flow:
    scopes: tuple[Scope, ...]
    places: tuple[Place, ...]
    splits: tuple[Split, ...]
    syncs: tuple[Sync, ...]
    gates: tuple[Gate, ...] = field(default=(), kw_only=True, metadata=omitted_if(()))


class PlanTables(Protocol):
    """All that a net or any of its targets reads from an environment."""

    @property
    def space(self) -> tuple[Feature, ...]: ...
    @property
    def predicates(self) -> tuple[Expr, ...]: ...
    @property
    def goals(self) -> tuple[Goal, ...]: ...
    @property
    def rewards(self) -> Rewards: ...


class Plan(PlanTables, Protocol):
    """All that stepping needs. A `GoalNet` is one, and so is the `gnet` target."""

    @property
    def flow(self) -> Flow: ...


def amounts(plan: PlanTables) -> tuple[Expr, ...]:
    """Each distinct reward of a goal or composite that is no constant."""
    flow: Flow | None = getattr(plan, "flow", None)
    if flow is None:  # a machine has no composites, and lists these itself
        return getattr(plan, "amounts", ())
    parts: tuple[Goal | Scope, ...] = (*plan.goals, *flow.scopes)
    paid = (expr for part in parts for expr in (part.step, part.bonus))
    return tuple(dict.fromkeys(expr for expr in paid if expr and expr.op != "const"))


def expressions_of(plan: PlanTables) -> Iterator[Expr]:
    """All that a step may evaluate, and each `toward`."""
    yield from plan.predicates
    yield plan.rewards.step
    yield from (goal.toward for goal in plan.goals if goal.toward)
    yield from amounts(plan)


@dataclass
class Variant:
    """A plan that is derived from another, and keeps its numbering."""

    space: tuple[Feature, ...]
    predicates: tuple[Expr, ...]
    goals: tuple[Goal, ...]
    rewards: Rewards
    flow: Flow

    @classmethod
    def of(cls, plan: Plan) -> "Variant":
        return cls(plan.space, plan.predicates, plan.goals, plan.rewards, plan.flow)

    def free_predicate(self) -> int:
        """Adds a flag that nothing else reads, under a name that no spec can write."""
        name = f"?{len(self.predicates)}"
        self.space += (Feature(name, "bool", name),)
        self.predicates += (Expr("feature", "bool", name=name),)
        return len(self.predicates) - 1
