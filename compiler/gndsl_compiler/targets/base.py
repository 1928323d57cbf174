"""What every target carries."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import SETS, Env, Expr, Feature, Goal, Rewards, Scope

Version = Literal[1, 2]


class Target(BaseModel):
    """A compiled spec. Each subclass narrows `target` to one value."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    target: str
    version: Version = 1
    name: str
    env: Env | None
    continuing: bool
    space: tuple[Feature, ...]
    agent: Expr | None
    predicates: tuple[Expr, ...]
    goals: tuple[Goal, ...]
    rewards: Rewards

    def to_json(self) -> str:
        """The same text on every run."""
        return self.model_dump_json(indent=2) + "\n"


def shared_fields(net: GoalNet) -> dict[str, Any]:
    """The values of `Target`'s own fields, for a subclass's constructor."""
    own = [name for name in Target.model_fields if name not in ("target", "version")]
    return {"version": _version(net), **{name: getattr(net, name) for name in own}}


def _version(net: GoalNet) -> Version:
    """The oldest that can hold the net, so that a reader of that version goes on working."""
    parts: tuple[Goal | Scope, ...] = (*net.goals, *net.flow.scopes)
    has_sets = any(feature.type in SETS for feature in net.space)
    return 2 if has_sets or net.flow.gates or any(one.step or one.bonus for one in parts) else 1
