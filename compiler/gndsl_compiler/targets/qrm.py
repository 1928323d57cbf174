"""The `qrm` target: the smallest deterministic reward machine that behaves as the net does."""

import operator
from collections.abc import Mapping, Sequence
from functools import cache, reduce
from typing import Literal

from gndsl_compiler.model import GoalNet
from gndsl_compiler.semantics.rule import State
from gndsl_compiler.semantics.symbolic import Explorer, Successor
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
from gndsl_compiler.targets.minimise import Edge, equivalence_classes
from gndsl_compiler.targets.rewards import Rounding


class RewardMachine(Automaton):
    """A deterministic, complete and minimal reward machine, which starts in state 0.

    A step pays its transition's reward, plus `step_reward` where that is not null. Where several
    progress states behave alike, their one state has the name and next goals of the nearest.
    """

    target: Literal["qrm"] = "qrm"


def classify(
    net: GoalNet, explorer: Explorer
) -> tuple[Mapping[State, Sequence[Successor]], list[list[Edge]], list[int]]:
    """The progress states, and for each in turn its edges and its class of equivalent states."""
    graph, rounded = explorer.explore(), cache(Rounding(net))
    numbers = {state: number for number, state in enumerate(graph)}

    def as_edge(successor: Successor) -> Edge:
        outcome = successor.outcome
        paid = rounded(outcome.reward), outcome.earns
        return Edge(successor.guard, paid, numbers[outcome.state])

    edges = [list(map(as_edge, successors)) for successors in graph.values()]
    return graph, edges, equivalence_classes([state.status for state in graph], edges)


def build(net: GoalNet) -> RewardMachine:
    with within_limits(net, "qrm"):
        explorer = Explorer(net)
        graph, edges, classes = classify(net, explorer)
        numbers = {state: number for number, state in enumerate(graph)}
        nearest: dict[int, State] = {}
        for state, group in zip(graph, classes, strict=True):
            nearest.setdefault(group, state)
        kept = sorted(nearest.values(), key=lambda state: state.status != "running")
        renumbered = {classes[numbers[state]]: number for number, state in enumerate(kept)}
        writer = Writer(explorer.propositions, net.predicates)

        def transitions(state: State) -> tuple[Transition, ...]:
            merged: dict[tuple[int, object], list[Successor]] = {}
            for successor, edge in zip(graph[state], edges[numbers[state]], strict=True):
                merged.setdefault((renumbered[classes[edge.to]], edge.output), []).append(successor)
            found = []
            for (to, _), parts in merged.items():
                guard = reduce(operator.or_, (part.guard for part in parts))
                formula = writer.formula(guard, [case for part in parts for case in part.cases])
                reward, earns = fixed_reward(net, parts[0].outcome), parts[0].outcome.earns
                found.append(Transition(writer.text(formula), to, reward, formula, earns=earns))
            return tuple(sorted(found, key=lambda one: (one.to, one.reward)))

        states = [
            MachineState(*description, transitions(state))
            for state, description in zip(kept, describe(net, explorer, kept), strict=True)
        ]
    return RewardMachine(**automaton_fields(net, explorer), states=tuple(states))
