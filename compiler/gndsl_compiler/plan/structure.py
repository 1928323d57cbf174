"""The parts of a Goal Net. Parts refer to one another by their index in the plan's tables."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from gndsl_compiler.plan.expressions import Expr, Type


@dataclass(frozen=True, slots=True)
class Env:
    id: str
    args: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Feature:
    name: str
    type: Type
    fact: str
    values: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Rewards:
    end: float
    fail: float
    step: Expr


@dataclass(frozen=True, slots=True)
class Goal:
    """An atomic goal or an event. `when`, `avoid` and `keep` index the predicates."""

    name: str
    event: bool
    when: int
    toward: Expr | None
    avoid: int | None
    keep: int | None
    reward: float
    scope: int
    after: int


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
    """

    name: str
    parent: int | None
    avoid: int | None
    keep: int | None
    reward: float
    start: int
    after: int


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
class Flow:
    scopes: tuple[Scope, ...]
    places: tuple[Place, ...]
    splits: tuple[Split, ...]
    syncs: tuple[Sync, ...]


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
