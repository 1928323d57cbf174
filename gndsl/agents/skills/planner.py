"""Plans a net over skills: value iteration on options (Sutton, Precup and Singh, 1999).

A node is a state of the net, a label, and the literals last reached, which stand for where the
agent is. An edge is a `Move`. Its length comes from the skills' own values, taken at remembered
arrivals there. The first legs are left for the skills to judge from what the agent really sees, as
in DeepLTL (Jackermeier and Abate, 2025).

Take `F a & F(b & F c)`, with no letter underfoot. The moves are `a` and `b`. After `b` they are `a`
and `c`, and so on: five nodes, and three orders. With two stages, the choices are (a, b), (b, a)
and (b, c), and each has the value of the one leg that it leaves.

The graph is searched whole if it is small. Otherwise each decision looks a few moves ahead, and
values the rest by the goals that remain.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from gndsl.agents.skills.effects import Effects
from gndsl.agents.skills.moves import Move, Moves, Ways
from gndsl.agents.skills.reading import CAPACITY, Reading
from gndsl.agents.skills.remaining import Remaining
from gndsl.mdp.product import Floats
from gndsl_compiler.semantics.rule import FAILURE, SUCCESS, State

WHOLE_EDGES, WIDE_WORK = 2500, 400
"""The most edges of a graph that is searched whole; and otherwise, edges times running paths."""
VERY_WIDE = 16
"""So many paths make the step rule too slow to look ahead."""
MOST_CHOICES = 48
MOST_SWEEPS = 3000
PATIENCE = 2.3
"""A leg that takes more than this many of the skills' horizons may not be possible at all."""
SLACK = 0.75
"""The steps by which a move must be worse, to be avoided."""
DOUBT = 0.5
"""What is left of a doubtful move's gain."""
HOPE = 0.01
"""The share of a guessed value that a state keeps where the search finds no way on."""
TIE = 1e-3
"""Of the stake: what finishing is worth where nothing pays for it."""


class Node(NamedTuple):
    state: State
    label: int
    place: int = 0


class Leg(NamedTuple):
    label: int
    place: int
    reach: int
    avoid: int


class Choice(NamedTuple):
    stages: tuple[tuple[int, int], ...]
    """What to reach and to avoid, in turn. To reach nothing is to wait."""
    gain: float
    """Over waiting for ever, if the stages took no time."""
    move: Move | None
    """The first."""


class Timing(NamedTuple):
    steps: Callable[[Sequence[Leg], int], Floats]
    """What legs take, given the literals that their labels hold a value for."""
    pace: float
    """The steps of a usual leg."""
    horizon: float
    """1 / (1 - the skills' discount)."""


class Planner:
    def __init__(self, reading: Reading, effects: Effects, timing: Timing, stages: int) -> None:
        self._task, self._rule = reading.task, reading.rule
        self._timing, self._most_stages = timing, stages
        self.moves, self._remaining = Moves(reading, effects), Remaining(reading, effects.made)
        self._discount = 1 - 1 / (2 * self._task.time_limit)
        self._step = self._rule.rewards.step.value or 0.0
        self._wide = False
        self._values: dict[Node, float] = {}
        self._edges: dict[Node, list[tuple[int, Move, float]]] = {}
        self._lengths: dict[Leg, float] = {}
        self._rates: dict[State, float] = {}
        self._choices: dict[Node, list[Choice]] = {}

    def carry(self, steps: Any, legs: Any = 1) -> Any:
        """The share of a gain that is left after legs of so many steps in all."""
        late = np.maximum(steps / self._timing.horizon - PATIENCE * legs, 0)
        return self._discount**steps * np.exp(-late)

    def choices(self, state: State, label: int) -> list[Choice]:
        """At least one."""
        root = Node(state, label & self.moves.relevant)
        if root not in self._choices:
            if len(self._choices) + len(self._values) + len(self._lengths) > CAPACITY:
                for memo in (self._choices, self._values, self._edges, self._lengths, self._rates):
                    memo.clear()
            self._search(root)
            self._choices[root] = self._choose(root)
        return self._choices[root]

    def width(self, state: State) -> int:
        """The paths of a state, counting those that a group is about to start."""
        return max(len(state.paths), len(self._rule.next_goals(state)))

    def can_pay(self, state: State, label: int) -> bool:
        """Whether it knows of a way to the prize."""
        gain = max((one.gain for one in self.choices(state, label) if one.move), default=0)
        return gain > HOPE * (self._guess(state, 0) - self._waiting(state))

    # Values

    def _rate(self, state: State) -> float:
        """What the next goals' constant `step` clauses pay."""
        if state not in self._rates:
            self._rates[state] = self._rule.pay(state, ())[0]
        return self._rates[state]

    def _waiting(self, state: State) -> float:
        if state.status != "running":
            return 0.0
        return (self._step + self._rate(state)) / (1 - self._discount)

    def _prize(self, state: State, move: Move) -> float:
        finishing = TIE * self._task.stake * (move.state == SUCCESS)
        return move.reward - self._rate(state) + finishing

    def _guess(self, state: State, goals: int | None) -> float:
        """The value of a state with so many goals to go."""
        waiting, task = self._waiting(state), self._task
        gain = TIE**2 * task.stake * state.done.bit_count()
        if goals is not None:
            prize = task.prize if task.plan.continuing else task.plan.rewards.end - waiting
            gain += max(prize, TIE * task.stake) * self._discount ** (self._timing.pace * goals)
        return waiting + gain

    def _value_after(self, state: State, reach: int, move: Move) -> float:
        """Of a move and what follows it."""
        node = Node(move.state, move.label, reach)
        return self._prize(state, move) + self._values.get(node, 0.0)

    # Search

    def _followers(self, ways: Ways) -> list[Node]:
        """A move that is not pursued has no place."""
        pursued = set(ways.pursued.values())
        nodes = [Node(move.state, move.label, reach) for reach, move in ways.pursued.items()]
        nodes += [Node(move.state, move.label) for move in ways.moves if move not in pursued]
        return [node for node in nodes if node.state.status == "running"]

    def _search(self, root: Node) -> None:
        """Values the nodes that follow `root`, by whole layers, so that none is favoured."""
        if self._wide:
            self._values.clear()
            self._edges.clear()
        ways = self.moves(root.state, root.label)
        budget = WHOLE_EDGES
        if self._wide or (self.width(root.state) >= VERY_WIDE and len(ways.pursued) > 8):
            budget = WIDE_WORK // max(self.width(root.state), 1)
        inner: dict[Node, Ways] = {}
        edges = expanded = len(ways.moves)
        parents, layer = 1, self._new([ways], inner)
        while layer and edges + len(layer) * expanded / parents <= budget:
            found = {node: self.moves(node.state, node.label) for node in layer}
            inner |= found
            parents, expanded = len(found), sum(len(one.moves) for one in found.values())
            edges += expanded
            layer = self._new([*found.values()], inner)
        self._wide |= bool(layer)
        for node in layer:
            self._values[node] = self._guess(node.state, self._remaining(node.state, node.label))
        self._link(inner)
        self._iterate([*inner])

    def _new(self, parents: list[Ways], inner: dict[Node, Ways]) -> list[Node]:
        nodes = dict.fromkeys(node for ways in parents for node in self._followers(ways))
        return [node for node in nodes if node not in inner and node not in self._values]

    def _link(self, inner: dict[Node, Ways]) -> None:
        known, legs = self.moves.known, dict[Node, list[Leg]]()
        for node, ways in inner.items():
            fatal = [move for move in ways.moves if move.state == FAILURE]
            legs[node] = [
                Leg(node.label & known, node.place, reach, ways.avoiding(fatal, move.route, known))
                for reach, move in ways.pursued.items()
            ]
        carried = iter(self.carry(self._steps([*chain(*legs.values())])).tolist())
        for node, ways in inner.items():
            self._edges[node] = [
                (reach, move, next(carried) * DOUBT**move.doubtful)
                for reach, move in ways.pursued.items()
            ]

    def _steps(self, legs: list[Leg]) -> Floats:
        if new := [*{leg: None for leg in legs if leg not in self._lengths}]:
            found = self._timing.steps(new, self.moves.known).tolist()
            self._lengths.update(zip(new, found, strict=True))
        return np.array([self._lengths[leg] for leg in legs])

    def _iterate(self, nodes: list[Node]) -> None:
        if not nodes:
            return
        numbers = {node: number for number, node in enumerate(nodes)}
        waiting = np.array([self._waiting(node.state) for node in nodes])
        guesses = [self._guess(node.state, self._remaining(*node[:2])) for node in nodes]
        # The last value stays 0, for the edges whose ends have a value already.
        values = np.append(waiting + HOPE * (guesses - waiting), 0)
        table = [
            (
                number,
                numbers.get(Node(move.state, move.label, reach), -1),
                self._value_after(node.state, reach, move),
                carry,
            )
            for number, node in enumerate(nodes)
            for reach, move, carry in self._edges[node]
        ]
        columns = np.array(table).reshape(-1, 4).T
        (source, target), (fixed, carry) = columns[:2].astype(np.intp), columns[2:]
        constant = waiting[source] + carry * (fixed - waiting[source])
        for _ in range(MOST_SWEEPS):
            old = values.copy()
            np.maximum.at(values, source, constant + carry * old[target])
            if (values - old).max() <= TIE**3 * self._task.stake:
                break
        self._values.update(zip(nodes, values.tolist(), strict=False))

    # Choices

    def _stages(self, node: Node) -> dict[int, tuple[int, int]]:
        """For each thing to reach, and for waiting as 0: that, and what to avoid on the way.

        That is each other move that is worth less than going on from where it happens.
        """
        ways, waiting, known = self.moves(*node[:2]), self._waiting(node.state), self.moves.known
        places = {move.label: reach for reach, move in ways.pursued.items()}
        fatal = [move for move in ways.moves if move.state == FAILURE]
        others = [move for move in ways.moves if move.state != FAILURE]
        gains = [self._value_after(node.state, places.get(m.label, 0), m) - waiting for m in others]
        steps = np.full((len(places), len(others)), self._timing.pace)
        if not self._wide:
            starts = [(m.label & known, places.get(m.label, m.label & ~node.label)) for m in others]
            legs = [
                Leg(at, place & known, reach, 0) for reach in ways.pursued for at, place in starts
            ]
            steps = self._steps(legs).reshape(steps.shape)
            steps = np.minimum(steps, PATIENCE * self._timing.horizon) + SLACK
        # The skills may need what leaves the net as it is, in ways that no label shows.
        quiet = [move.state == node.state and not move.achieved for move in others]
        leeway = np.where(quiet, DOUBT, 1)
        losing = compress(others, np.less(gains, -(TIE**3)))
        stages = {0: (0, ways.avoiding([*fatal, *losing], (node.label,), known))}
        for (reach, move), shares in zip(ways.pursued.items(), self._discount**steps, strict=True):
            worse = np.less(
                gains, (self._value_after(node.state, reach, move) - waiting) * shares * leeway
            )
            bad = [*fatal, *(one for one in compress(others, worse) if one is not move)]
            stages[reach] = reach, ways.avoiding(bad, move.route, known)
        return stages

    def _choose(self, root: Node) -> list[Choice]:
        waiting, stages = self._waiting(root.state), cache(self._stages)
        growing: list[tuple[Choice, Node]] = []
        for reach, move in self.moves(root.state, root.label).pursued.items():
            gain = (self._value_after(root.state, reach, move) - waiting) * DOUBT**move.doubtful
            if gain > 0:
                choice = Choice((stages(root)[reach],), gain, move)
                growing.append((choice, Node(move.state, move.label, reach)))
        for _ in range(1, self._most_stages):
            longer = [one for choice, end in growing for one in self._extended(choice, end, stages)]
            if len(longer) > MOST_CHOICES:
                break
            growing = longer
        return [choice for choice, _ in growing] or [Choice((stages(root)[0],), 1, None)]

    def _extended(
        self, choice: Choice, end: Node, stages: Callable[[Node], dict[int, tuple[int, int]]]
    ) -> list[tuple[Choice, Node]]:
        """The choice with each next leg that is likely to work, or else as it is."""
        found, waiting = [], self._waiting(end.state)
        for reach, move, carry in self._edges.get(end, ()):
            gain = self._value_after(end.state, reach, move) - waiting
            before = choice.gain - (self._values[end] - waiting)
            if carry > DOUBT and gain > DOUBT * (self._values[end] - waiting):
                longer = Choice(
                    (*choice.stages, stages(end)[reach]), before / carry + gain, choice.move
                )
                found.append((longer, Node(move.state, move.label, reach)))
        plain = choice.move and not choice.move.doubtful
        return [one for one in found if one[0].gain > 0] * bool(plain) or [(choice, end)]
