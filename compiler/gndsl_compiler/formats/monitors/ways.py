"""Turns the moves of a monitor into goals and events.

Of competing goals the first declared wins, so a condition leaves out what the ones before it and
the state's guard have decided. For `F(a & F b)` that gives `a and b`, then plain `a`.
"""

from typing import Literal, NamedTuple

from gndsl_compiler.formats.monitors.alphabet import Alphabet
from gndsl_compiler.formats.monitors.monitor import Monitor, Move
from gndsl_compiler.formats.monitors.progress import Progress
from gndsl_compiler.semantics.symbolic_formula import Formula
from gndsl_compiler.semantics.symbolic_logic import Guard

Role = Literal["Goal", "Shortcut", "Setback", "Stay", "Fail"]

# Naming it, writing it and checking the spec, in the units of `MAX_WORK`.
_WORK_OF_A_GOAL = 50


class Clause(NamedTuple):
    word: Literal["avoid", "keep"]
    formula: Formula


class Way(NamedTuple):
    """A goal, or else an event. `to` is None for the failure of a state that has no move."""

    role: Role
    when: Formula
    guard: Clause | None
    to: int | None
    pays: bool


class Ways:
    """`of[state]` lists a state's ways out in order of precedence, in a net that has `avoid`."""

    def __init__(self, alphabet: Alphabet, monitor: Monitor, avoid: Guard) -> None:
        self._alphabet, self._monitor, self._avoid = alphabet, monitor, avoid
        self._progress = Progress(alphabet, monitor)
        self.of = [self._ways(state) for state in range(len(monitor.moves))]

    def _ways(self, state: int) -> list[Way]:
        formula, avoid, progress = self._alphabet.formula, self._avoid, self._progress
        every, fails = self._monitor.moves[state], self._monitor.fails[state]
        if not every:
            return [Way("Fail", Formula("and"), None, None, pays=False)]
        waiting = [move for move in every if move.to == state and not move.pays]
        # A path needs some way on, even where nothing more can happen.
        moves = [move for move in every if move not in waiting] or waiting
        # Setbacks go last, and the rest by where they lead, the more demanding first.
        moves.sort(
            key=lambda move: (
                progress.is_setback(state, move),
                progress.distance(move),
                -progress.effort(move.guard),
            )
        )
        if fails == avoid:
            return self._in_turn(state, moves, None, avoid)
        guard = Clause("avoid", formula(fails & ~avoid, fails))
        if not waiting or waiting == moves:
            return self._in_turn(state, moves, guard, fails if waiting else avoid)
        kept = Clause("keep", formula(waiting[0].guard, ~fails | avoid))
        options = (
            self._in_turn(state, moves, guard, fails),
            self._in_turn(state, moves, kept, avoid),
        )
        return min(options, key=_length)

    def _in_turn(
        self, state: int, moves: list[Move], guard: Clause | None, decided: Guard
    ) -> list[Way]:
        whens = []
        for move in moves:
            decided |= move.guard
            whens.append(self._alphabet.formula(move.guard, decided))
        ways: list[Way] = []
        goals: list[tuple[Move, Guard]] = []
        for move, when in zip(reversed(moves), reversed(whens), strict=True):
            self._alphabet.spend(_WORK_OF_A_GOAL + len(goals))
            role: Role = "Goal"
            if self._progress.is_setback(state, move):
                role = "Stay" if move.to == state else "Setback"
            elif self._progress.is_shortcut(move, goals):
                role = "Shortcut"
            else:
                goals.append((move, self._alphabet.holds(when)))
            ways.append(Way(role, when, guard, move.to, move.pays))
        return ways[::-1]


def _length(ways: list[Way]) -> int:
    guard = ways[0].guard
    return sum(len(way.when.reads()) + len(guard.formula.reads() if guard else ()) for way in ways)
