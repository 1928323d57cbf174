"""The `daqn` target: the abstract MDP, whose states are progress and whose actions are goals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gndsl_compiler.model import GoalNet
from gndsl_compiler.semantics.rule import Outcome
from gndsl_compiler.semantics.symbolic import Explorer
from gndsl_compiler.semantics.symbolic_formula import Writer
from gndsl_compiler.targets.automaton import (
    Automaton,
    MachineState,
    Transition,
    automaton_fields,
    describe,
    fixed_reward,
    within_limits,
)


@dataclass(frozen=True, slots=True)
class AbstractTransition(Transition):
    """A transition, with the goals and events that it achieves."""

    achieved: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Action:
    """Pursuing a next goal. `transitions` indexes those of the state that achieve it.

    The first is the plainest: it does not fail if any other does not, and achieves and closes the
    least besides. There are none if an earlier goal always takes the path.
    """

    goal: int
    transitions: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class AbstractState(MachineState):
    """A progress state. `closed` indexes its closed goals. An event is never an action."""

    transitions: tuple[AbstractTransition, ...]
    closed: tuple[int, ...]
    actions: tuple[Action, ...]


class AbstractMDP(Automaton):
    """Every reachable progress state, starting from state 0, with its next goals as actions.

    The transitions are the abstraction: their guards take a state and the features of a step to
    the next state. A step pays its transition's reward, plus `step_reward` where that is not null.
    """

    target: Literal["daqn"] = "daqn"
    states: tuple[AbstractState, ...]

    if TYPE_CHECKING:

        def transition(self, state: int, truth: Callable[[int], object]) -> AbstractTransition: ...


def build(net: GoalNet) -> AbstractMDP:
    with within_limits(net, "daqn"):
        explorer = Explorer(net)
        graph = explorer.explore()
        ordered = sorted(graph, key=lambda state: state.status != "running")
        numbers = {state: number for number, state in enumerate(ordered)}
        writer = Writer(explorer.propositions, net.predicates)
        states = []
        for state, description in zip(ordered, describe(net, explorer, ordered), strict=True):
            transitions = []
            for successor in graph[state]:
                outcome = successor.outcome
                formula = writer.formula(successor.guard, successor.cases)
                to, reward = numbers[outcome.state], fixed_reward(net, outcome)
                transitions.append(
                    AbstractTransition(
                        writer.text(formula),
                        to,
                        reward,
                        formula,
                        outcome.achieved,
                        earns=outcome.earns,
                    )
                )
            outcomes = [successor.outcome for successor in graph[state]]
            actions = tuple(_actions(net, description[2], outcomes))
            states.append(AbstractState(*description, tuple(transitions), state.closed, actions))
    return AbstractMDP(**automaton_fields(net, explorer), states=tuple(states))


def _actions(net: GoalNet, following: tuple[int, ...], outcomes: list[Outcome]) -> Iterator[Action]:
    def fuss(index: int) -> tuple[bool, int, int]:
        outcome = outcomes[index]
        return outcome.state.status == "failed", len(outcome.achieved), len(outcome.state.closed)

    achieving: dict[int, list[int]] = {goal: [] for goal in following}
    for index in sorted(range(len(outcomes)), key=fuss):
        for goal in outcomes[index].achieved:
            achieving[goal].append(index)
    for goal, indices in achieving.items():
        if not net.goals[goal].event:
            yield Action(goal, tuple(indices))
