"""A compiled reward machine or abstract MDP, stepped as the net's own rule is."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.product import Bools, Floats
from gndsl_compiler.plan import Flow, Place, Scope
from gndsl_compiler.semantics.batch import (
    FAILED,
    RUNNING,
    SUCCEEDED,
    BatchRule,
    BatchStep,
    earnings,
)
from gndsl_compiler.targets.automaton import Automaton, Transition
from gndsl_compiler.targets.base import Target
from gndsl_compiler.targets.daqn import AbstractTransition
from gndsl_compiler.targets.gnet import GNetPlan

_STATUS = {"running": RUNNING, "succeeded": SUCCEEDED, "failed": FAILED}
_NO_ARCS = Flow((Scope("", None, None, None, 0.0, 0, 0),), (Place(0, ()),), (), ())
_MOST_REMEMBERED = 1 << 16


class MachineRule(BatchRule):
    """Rows and expressions work as in `BatchRule`. States and steps are the machine's own."""

    def __init__(self, machine: Automaton) -> None:
        shared = set(Target.model_fields) - {"target", "version"}
        fields = {name: getattr(machine, name) for name in shared}
        fields["goals"] = tuple(replace(goal, scope=0, after=0) for goal in machine.goals)
        outline = GNetPlan(**fields, flow=_NO_ARCS)
        super().__init__(outline, (*machine.propositions, *machine.amounts))
        self._amounts = [self._evaluator.reader(one) for one in machine.amounts]
        self.machine = machine
        self.start = 0
        self._propositions = [self._evaluator.reader(one) for one in machine.propositions]
        self._extra_reward = machine.step_reward and self.function(machine.step_reward)
        self.statuses = np.array([_STATUS[state.status] for state in machine.states])
        self._following = np.zeros((len(machine.states), len(machine.goals)), bool)
        for index, state in enumerate(machine.states):
            self._following[index, list(state.next)] = True
        # A state and the propositions' truth -> the next state, and what it achieves and pays.
        self._taken: dict[bytes, bytes] = {}
        self._outcome = np.dtype(
            [
                ("to", np.int64),
                ("reward", float),
                ("achieved", bool, (len(machine.goals),)),
                ("earns", np.int32, (len(machine.amounts),)),
            ]
        )

    def next_goals(self, states: NDArray[Any]) -> Bools:
        return self._following.take(states, axis=0)

    def step(self, states: NDArray[Any], rows: Floats) -> BatchStep:
        if len(self._taken) > _MOST_REMEMBERED:
            self._taken.clear()
        keys = np.empty((len(rows), 4 + len(self._propositions)), np.uint8)
        keys[:, :4] = states.astype(np.int32)[:, None].view(np.uint8)
        for column, holds in enumerate(self._propositions, 4):
            keys[:, column] = holds(rows.T)
        found = bytearray()
        for lane, key in enumerate(keys.view(f"V{keys.shape[1]}").ravel().tolist()):
            if key not in self._taken:
                self._taken[key] = self._take(int(states[lane]), key[4:], rows[lane])
            found += self._taken[key]
        outcomes = np.frombuffer(found, self._outcome)
        to, reward = outcomes["to"].copy(), outcomes["reward"].copy()
        if self._amounts:
            reward += earnings(self._amounts, outcomes["earns"], rows)
        if self._extra_reward:
            reward += np.nan_to_num(self._extra_reward(rows)) * (self.statuses[states] == RUNNING)
        return BatchStep(to, outcomes["achieved"].copy(), reward, self.statuses[to])

    def _take(self, state: int, truth: bytes, row: Floats) -> bytes:
        outcome = np.zeros((), self._outcome)
        outcome["to"] = state
        if self.statuses[state] == RUNNING:
            taken = self.machine.transition(state, truth.__getitem__)
            outcome["to"], outcome["reward"] = taken.to, taken.reward
            outcome["achieved"][self._goals_of(state, taken, row)] = True
            np.add.at(outcome["earns"], np.array(taken.earns, np.intp), 1)
        return outcome.tobytes()

    def _goals_of(self, state: int, taken: Transition, row: Floats) -> list[int]:
        if isinstance(taken, AbstractTransition):
            return list(taken.achieved)
        # A reward machine names no goals on its transitions, so their own tests have to tell.
        if self.statuses[taken.to] == FAILED:
            return []
        next_goals = {index: self.machine.goals[index] for index in self.machine.states[state].next}
        return [
            index
            for index, goal in next_goals.items()
            if self._tests[goal.when](row)
            and (goal.avoid is None or not self._tests[goal.avoid](row))
        ]

    def state(self) -> list[Any]:
        return []

    def restore(self, data: list[Any]) -> None:
        """The machine's numbering never changes."""

    def depths(self) -> Floats:
        """How far along each state is: 0 at the start and at every ending.

        It counts the longest way there without a loop, since the shortest would take a whole
        concurrent group in one step.
        """
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_node(0)
        for index, state in enumerate(self.machine.states):
            graph.add_edges_from((index, one.to) for one in state.transitions)
        depth = np.zeros(len(self.statuses))
        passed: set[int] = set()
        for index in reversed(list(nx.dfs_postorder_nodes(graph, 0))):
            depth[index] = max((depth[u] + 1 for u in graph.pred[index] if u in passed), default=0)
            passed.add(index)
        depth *= self.statuses == RUNNING
        return depth
