"""Turns formulas into deterministic automata by progression (Bacchus and Kabanza, 2000).

What is left of a formula after some steps is a Boolean function of its subformulas. Held as a
decision diagram, it is a state: there are finitely many, and equal ones are the same object. One
substitution unfolds every subformula by a step, `F f` to `f | X F f` and so on. The propositions
lie above the subformulas in the diagram, so the paths through its top are the guards, and the nodes
where they end are the next states.

A co-safe formula holds exactly if it progresses to true, and a safe one unless it progresses to
false. `G` of a co-safe formula takes the breakpoint construction of Miyano and Hayashi (1984).
"""

from collections.abc import Iterable, Iterator, Sequence

from gndsl_compiler.formats.ltl.terms import Term, subterms
from gndsl_compiler.formats.monitors.alphabet import Alphabet
from gndsl_compiler.formats.monitors.monitor import Monitor, explore, monitor, universal
from gndsl_compiler.plan import Expr
from gndsl_compiler.semantics.symbolic_logic import Guard, check_width

# What is left of several formulas, each on its own.
_Joint = tuple[Guard, ...]


class Progression:
    """Builds monitors for `terms` and their conjunctions."""

    def __init__(self, alphabet: Alphabet, terms: Iterable[Term]) -> None:
        self._alphabet, self._logic = alphabet, alphabet.logic
        self._letters = len(alphabet.names)
        # For each term: the state in which it is all that is left, and that state unfolded.
        self._left: dict[Term, Guard] = {}
        self._unfolded: dict[Term, Guard] = {}
        self._variables: dict[Term | str, int] = {}
        # The same for each variable of the states, and for each node of a state met so far.
        self._unfoldings: dict[int, Guard] = {}
        self._nodes = {constant: constant for constant in (self._logic.true, self._logic.false)}
        for term in subterms(terms):
            self._add(term)
        self._steps: dict[tuple[Guard, Guard | None], dict[Guard, Guard]] = {}
        self._certain: dict[Guard, bool] = {}

    def guard(self, term: Term) -> Guard:
        """The steps on which a term with no temporal operator holds."""
        return self._unfolded[term]

    def rule(self, rules: Sequence[Term]) -> Monitor:
        """Succeeds once nothing can break the safe formulas."""

        def moves(rule: Guard) -> Iterator[tuple[Guard, bool, Guard]]:
            return ((guard, True, after) for after, guard in self._step(rule).items())

        _, edges = explore(self._alphabet, self._all(rules), moves)
        return monitor(self._alphabet, edges, done=universal(edges))

    def task(self, tasks: Sequence[Term], rules: Sequence[Term]) -> Monitor:
        """Succeeds once the co-safe `tasks` are certain, if the safe `rules` can still be kept."""

        def moves(state: _Joint) -> Iterator[tuple[Guard, bool, _Joint]]:
            return ((guard, state[0].valid(), after) for guard, after in self._together(state))

        start: _Joint = self._all(tasks), self._all(rules)
        states, edges = explore(self._alphabet, start, moves)
        done = {index for index, (task, _) in enumerate(states) if self._is_certain(task)}
        return monitor(self._alphabet, edges, done)

    def rounds(
        self, tasks: Sequence[Term], rules: Sequence[Term], again: Sequence[Term]
    ) -> Monitor:
        """The co-safe formulas `again` start anew on every step.

        A round owes all that was unfinished when it began, and pays once that is certain.
        """
        anew = self._all(again)

        def moves(state: _Joint) -> Iterator[tuple[Guard, bool, _Joint]]:
            for guard, (owed, unfinished, rule) in self._together(state, anew):
                pays = self._is_certain(owed)
                yield guard, pays, (unfinished if pays else owed, unfinished, rule)

        first = self._all(tasks) & anew
        start: _Joint = first, first, self._all(rules)
        _, edges = explore(self._alphabet, start, moves)
        return monitor(self._alphabet, edges, done=(), pays=True)

    def _all(self, terms: Iterable[Term]) -> Guard:
        return self._alphabet.joined(True, (self._left[term] for term in terms))

    def _variable(self, term: Term) -> int:
        """Its number in the logic. A proposition and its negation share one."""
        key = term.name or term
        if key not in self._variables:
            check_width(len(self._logic.variables) + 1)
            # No feature has such a name.
            flag = Expr("feature", "bool", name=str(len(self._variables)))
            self._variables[key] = self._logic.literal(flag)[0]
        return self._variables[key]

    def _add(self, term: Term) -> None:
        if term.op in ("and", "or"):
            for table in (self._left, self._unfolded):
                parts = (table[arg] for arg in term.args)
                table[term] = self._alphabet.joined(term.op == "and", parts)
            return
        index = self._variable(term)
        left, args = self._logic.variables[index], [self._unfolded[arg] for arg in term.args]
        match term.op:
            case "is":
                now = self._alphabet.guard(term.name)
            case "is not":
                left, now = ~left, ~self._alphabet.guard(term.name)
            case "X":
                now = self._left[term.args[0]]
            case "F":
                now = args[0] | left
            case "G":
                now = args[0] & left
            case "U" | "W":
                now = args[1] | (args[0] & left)
            case _:
                now = args[1] & (args[0] | left)
        self._left[term], self._unfolded[term] = left, self._alphabet.counted(now)
        self._unfoldings[index] = ~now if term.op == "is not" else now

    def _unfold(self, state: Guard) -> Guard:
        """Substitutes node by node, so that each result is counted before it can grow again."""
        known, waiting = self._nodes, [state]
        while state not in known:
            split = self._logic.split(waiting[-1])
            assert split  # the constants are known
            index, high, low = split
            if unknown := [child for child in (high, low) if child not in known]:
                waiting.append(unknown[0])
            else:
                unfolded = self._unfoldings[index].ite(known[high], known[low])
                known[waiting.pop()] = self._alphabet.counted(unfolded)
        return known[state]

    def _step(self, state: Guard, anew: Guard | None = None) -> dict[Guard, Guard]:
        """Each next state but false, with its guard. `anew` is joined to every one."""
        if (state, anew) not in self._steps:
            unfolded = self._unfold(state)
            unfolded = unfolded & anew if anew else unfolded
            self._alphabet.spend(unfolded.node_count())
            reached = {unfolded: self._logic.true}
            for node, (index, high, low) in reversed(self._logic.nodes(unfolded).items()):
                if index < self._letters:
                    path, letter = reached.pop(node), self._logic.variables[index]
                    for child, guard in ((high, path & letter), (low, path & ~letter)):
                        guard = reached[child] | guard if child in reached else guard
                        reached[child] = self._alphabet.counted(guard)
            reached.pop(self._logic.false, None)
            self._steps[state, anew] = reached
        return self._steps[state, anew]

    def _together(
        self, states: Sequence[Guard], anew: Guard | None = None
    ) -> list[tuple[Guard, _Joint]]:
        """The steps of several states at once. `anew` is joined to the second."""
        found: list[tuple[Guard, _Joint]] = [(self._logic.true, ())]
        for position, state in enumerate(states):
            steps = self._step(state, anew if position == 1 else None)
            found = [
                (both, (*others, after))
                for so_far, others in found
                for after, guard in steps.items()
                if (both := self._alphabet.counted(so_far & guard)).satisfiable()
            ]
        return found

    def _is_certain(self, task: Guard) -> bool:
        """Whether every word takes a co-safe state to true, as every word does `X(a | !a)`."""

        def moves(state: Guard) -> Iterator[tuple[Guard, bool, Guard]]:
            return ((guard, state.valid(), after) for after, guard in self._step(state).items())

        if task not in self._certain:
            states, edges = explore(self._alphabet, task, moves)
            certain = universal(edges)
            self._certain |= {state: index in certain for index, state in enumerate(states)}
        return self._certain[task]
