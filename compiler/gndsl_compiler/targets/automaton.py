"""What the reward machine and the abstract MDP share: states, and guarded transitions."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import Field, model_validator

from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import Expr, omitted_if
from gndsl_compiler.semantics.rule import Outcome, State, Status
from gndsl_compiler.semantics.symbolic import Explorer
from gndsl_compiler.semantics.symbolic_formula import Formula
from gndsl_compiler.semantics.symbolic_logic import TooLarge, node_limit
from gndsl_compiler.targets.base import Target, shared_fields

_GOALS_IN_A_NAME = 8


@dataclass(frozen=True, slots=True)
class Transition:
    """A step on which `formula` holds leads to state `to`. `guard` is the formula as text.

    Besides `reward` it pays each of the machine's `amounts` that `earns` indexes.
    """

    guard: str
    to: int
    reward: float
    formula: Formula
    earns: tuple[int, ...] = field(default=(), kw_only=True, metadata=omitted_if(()))


@dataclass(frozen=True, slots=True)
class MachineState:
    """On each step exactly one transition applies. An ended state has none.

    `next` indexes the goals and events that are next.
    """

    name: str
    status: Status
    next: tuple[int, ...]
    transitions: tuple[Transition, ...]


class Automaton(Target):
    """An episode starts in state 0. A step pays its transition's reward plus `step_reward`.

    `step_reward` is null unless the spec's `step` reads features; a constant one is part of each
    transition's reward. Where it reads an absent value, it pays nothing. The same goes for each of
    `amounts`, which are the `step` and `reward` clauses that read features.
    """

    propositions: tuple[Expr, ...]
    step_reward: Expr | None
    amounts: tuple[Expr, ...] = Field(default=(), **omitted_if(()))
    states: tuple[MachineState, ...]

    def transition(self, state: int, truth: Callable[[int], object]) -> Transition:
        """The transition out of a running state, given whether each proposition holds."""
        return next(one for one in self.states[state].transitions if one.formula.holds(truth))

    @model_validator(mode="after")
    def _check_indices(self) -> Self:
        if not self.states or self.states[0].status != "running":
            raise ValueError("the first state must be running")
        for state in self.states:
            ways = state.transitions
            for kind, table, used in (
                ("goal", self.goals, state.next),
                ("state", self.states, [one.to for one in ways]),
                ("reward", self.amounts, [index for one in ways for index in one.earns]),
                (
                    "proposition",
                    self.propositions,
                    [i for one in ways for i in one.formula.reads()],
                ),
            ):
                if used and not 0 <= min(used) <= max(used) < len(table):
                    raise ValueError(f"state `{state.name}` refers to a {kind} that is not there")
        return self


def automaton_fields(net: GoalNet, explorer: Explorer) -> dict[str, Any]:
    """The values of every field but `states`."""
    step = net.rewards.step
    return {
        **shared_fields(net),
        "propositions": explorer.propositions.exprs,
        "step_reward": None if step.op == "const" else step,
        "amounts": explorer.rule.amounts,
    }


def fixed_reward(net: GoalNet, outcome: Outcome) -> float:
    """What an outcome pays, with the `step` reward if that is a constant."""
    return outcome.reward + (net.rewards.step.value or 0.0)


def describe(
    net: GoalNet, explorer: Explorer, states: Sequence[State]
) -> Iterator[tuple[str, Status, tuple[int, ...]]]:
    """Each state's name, status and next goals. A running state is named after those goals."""
    used = Counter(["succeeded", "failed"])
    for state in states:
        following = explorer.rule.next_goals(state)
        name: str = state.status
        if state.status == "running":
            name = ", ".join(net.goals[goal].name for goal in following[:_GOALS_IN_A_NAME])
            if len(following) > _GOALS_IN_A_NAME:
                name += f" and {len(following) - _GOALS_IN_A_NAME} more"
            name = name or "deadlock"
            used[name] += 1
            name += f" ({used[name]})" if used[name] > 1 else ""
        yield name, state.status, following


@contextmanager
def within_limits(net: GoalNet, target: str) -> Iterator[None]:
    """Turns a passed limit into an error that says what to do about it."""
    try:
        with node_limit():
            yield
    except TooLarge as error:
        raise TooLarge(
            f"{next(iter(net.sources))}: net {net.name} is too large for `{target}`: {error}.\n"
            f"  `{target}` lists progress states, and each concurrent or optional goal doubles"
            " them. `--target gnet` lists none."
        ) from None
