"""The ways on from a state of the net and a label, each as literals to reach and to avoid."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gndsl.agents.skills.effects import Effects, Operator
from gndsl.agents.skills.reading import CAPACITY, Reading
from gndsl.mdp.literals import members, union
from gndsl_compiler.semantics.rule import FAILURE, Outcome, State

MOST_HARMLESS = 32


class Move(NamedTuple):
    """The next change that matters: the net moves, the episode ends, or a lasting atom changes."""

    label: int
    state: State
    achieved: tuple[int, ...]
    reward: float
    route: tuple[int, ...]
    """The harmless labels on the way."""
    doubtful: bool
    """It lacks what it usually needs, or else does nothing for a goal that is next."""


class Ways(NamedTuple):
    moves: list[Move]
    harmless: list[int]
    """The labels that the agent can get to and leave again, with no move."""
    pursued: dict[int, Move]
    """The moves that are worth setting out for, by the literals to reach."""

    def avoiding(self, bad: Iterable[Move], route: Collection[int], known: int) -> int:
        """Literals, one of which is in each bad label, and few in harmless ones: a hitting set."""
        avoid, passed = 0, union(route)
        for label in (move.label & known for move in bad):
            if not label & avoid:
                avoid |= min(
                    (1 << literal for literal in members(label & ~passed or label)),
                    key=lambda one: (_count(one, route), _count(one, self.harmless)),
                )
        return avoid


def _count(literal: int, labels: Iterable[int]) -> int:
    return sum(label & literal != 0 for label in labels)


class Moves:
    """Labels here hold only the `relevant` literals."""

    def __init__(self, reading: Reading, effects: Effects) -> None:
        self._reading, self._rule = reading, reading.rule
        self.relevant = effects.bearing_on(reading.read) | reading.clocks
        self.known = self.relevant & ~reading.clocks
        self._operators = effects.operators(self.known)
        self.lasting = (effects.lasting() | reading.remembered) & self.known
        self._following: dict[int, list[tuple[int, Operator]]] = {}
        self._ways: dict[tuple[State, int], Ways] = {}

    def __call__(self, state: State, label: int) -> Ways:
        if (state, label) not in self._ways:
            if len(self._ways) > CAPACITY:
                self._ways.clear()
                self._following.clear()
            moves, harmless = self._search(state, label)
            self._ways[state, label] = Ways(moves, harmless, self._pursued(label, moves, harmless))
        return self._ways[state, label]

    def _successors(self, label: int) -> list[tuple[int, Operator]]:
        if label not in self._following:
            usable = (one for one in self._operators if not one.needs & ~label)
            self._following[label] = [(label & ~one.deletes | one.adds, one) for one in usable]
        return self._following[label]

    def _search(self, state: State, first: int) -> tuple[list[Move], list[int]]:
        """Breadth first, through the harmless labels."""
        reading, moves = self._reading, dict[int, Move]()
        matters = reading.reads(state) | self.lasting
        staying = reading.step(state, first, first)
        routes: dict[int, tuple[int, ...]] = {first: (first,)}
        if pressed := _moves_net(state, staying):
            moves[first & matters] = Move(first, *_result(staying, False, 0), (), False)
            routes[first] = ()
        queue, helpful = [first], None
        for label in queue:
            for after, operator in self._successors(label):
                if after in routes or after & matters in moves:
                    continue
                if pressed and label == first and not operator.prompt:
                    continue
                outcome = reading.step(state, label, after)
                moved = _moves_net(state, outcome)
                if moved or operator.ends or operator.adds & self.lasting:
                    doubtful = bool(operator.usually_needs & ~label)
                    if not moved:
                        helpful = self._helpful(state, first) if helpful is None else helpful
                        doubtful |= not operator.adds & helpful
                    result = _result(outcome, operator.ends, self._rule.rewards.fail)
                    moves[after & matters] = Move(after, *result, routes[label], doubtful)
                elif len(queue) < MOST_HARMLESS:
                    routes[after] = (*routes[label], after)
                    queue.append(after)
        return [*moves.values()], queue[pressed:]

    def _helpful(self, state: State, label: int) -> int:
        """The false literals that the next goals want, and what those usually need in turn."""
        goals = (self._rule.goals[goal] for goal in self._rule.next_goals(state))
        wanted = union(self._reading.wants[goal.when] for goal in goals if not goal.event) & ~label
        while True:
            makers = (one for one in self._operators if one.adds & wanted)
            more = union(one.usually_needs for one in makers) & ~label & ~wanted
            if not more:
                return wanted
            wanted |= more

    def _pursued(self, first: int, moves: list[Move], harmless: list[int]) -> dict[int, Move]:
        """No agent sets out to fail, nor for an event while a goal can be had."""
        goals = self._rule.goals
        alive = [move for move in moves if move.state != FAILURE]
        events = [m for m in alive if m.achieved and all(goals[one].event for one in m.achieved)]
        if sum(bool(move.achieved) for move in alive) > len(events):
            alive = [move for move in alive if move not in events]
        found: dict[int, Move] = {}
        for move in alive:
            if not any(
                not reach & ~move.label and self._alike(move, other)
                for reach, other in found.items()
            ):
                rivals = [one.label for one in moves if not self._includes(one, move, first)]
                found.setdefault(self._telling(move.label, first, [*harmless, *rivals]), move)
        return found

    def _alike(self, one: Move, other: Move) -> bool:
        return one[1:4] == other[1:4] and not (one.label ^ other.label) & self.lasting

    def _includes(self, one: Move, other: Move, first: int) -> bool:
        """Whether `one` does all that `other` does."""
        if other.label & ~first & self.lasting & ~one.label or one.state == FAILURE:
            return False
        return one.state == other.state or set(one.achieved) > set(other.achieved)

    def _telling(self, label: int, first: int, others: list[int]) -> int:
        """A few literals of `label` that no other has all of: a greedy set cover."""
        label &= self.known
        reach, others = 0, [other for other in others if label & ~other]
        while others:
            # A literal that has to change says most about where to go.
            choices = label & ~first & ~others[0] or label & ~others[0]
            best = min((1 << one for one in members(choices)), key=lambda x: _count(x, others))
            reach, others = reach | best, [other for other in others if other & best]
        return reach or label & -label


def _moves_net(state: State, outcome: Outcome) -> bool:
    return bool(outcome.achieved) or outcome.state != state


def _result(outcome: Outcome, ends: bool, fail: float) -> tuple[State, tuple[int, ...], float]:
    if ends and outcome.state.status == "running":
        return FAILURE, outcome.achieved, outcome.reward + fail
    return outcome.state, outcome.achieved, outcome.reward
