"""Turns an automaton into a spec, by way of a deterministic Büchi automaton.

What kind of net it makes follows the hierarchy of Manna and Pnueli (1990), read off its cycles.
"""

from collections.abc import Iterator

import networkx as nx

from gndsl_compiler.formats import Tell
from gndsl_compiler.formats.hoa.syntax import Automaton, parse
from gndsl_compiler.formats.monitors import spec
from gndsl_compiler.formats.monitors.alphabet import Alphabet
from gndsl_compiler.formats.monitors.monitor import (
    Edges,
    components,
    explore,
    graph,
    live,
    monitor,
    on_cycles,
    reaching,
    universal,
)
from gndsl_compiler.formats.reading import Source
from gndsl_compiler.semantics.symbolic_logic import Guard

_Marks = frozenset[int]
# A state of the file, or None before the first, and the marks seen since it last accepted.
_Counting = tuple[int | None, _Marks]


def write(text: str, file: str, name: str, tell: Tell) -> str:
    source = Source(text, file, "HOA")
    automaton = parse(source)
    alphabet = automaton.alphabet
    states, edges = _buchi(source, automaton)
    edges = _only_live(edges)
    if (choosing := _first_choice(alphabet, edges)) is not None:
        determined = _subsets(alphabet, edges)
        if determined is None:
            raise source.error(
                automaton.places.get(states[choosing][0], automaton.condition),
                "the automaton is not deterministic, and only a later step can show which choice"
                " was right. A net must decide on each step",
                "import its formula, or ask for a deterministic automaton with `ltl2tgba -D`",
            )
        edges = determined
    kind, done = _endings(source, automaton, edges)
    branch = monitor(alphabet, edges, done, pays=kind == "rounds")
    task = spec.Task(name, alphabet, [branch], kind, alphabet.logic.false)
    return spec.write(task, [automaton.title], [], tell)


def _buchi(source: Source, automaton: Automaton) -> tuple[list[_Counting], Edges]:
    """An edge accepts once the marks seen since the last one that did meet the condition."""
    arcs, alphabet, acceptance = automaton.arcs, automaton.alphabet, automaton.acceptance
    steps: nx.DiGraph[int] = nx.DiGraph()
    steps.add_edges_from((state, arc.to) for state, own in arcs.items() for arc in own)
    part = components(steps)
    cost = 1 + len(acceptance.reads()) // 4

    def accepts(marks: _Marks) -> bool:
        alphabet.spend(cost)
        return acceptance.holds(marks.__contains__)

    cycling: dict[int, set[_Marks]] = {}
    for state, own in arcs.items():
        for arc in own:
            if part[arc.to] == part[state]:
                cycling.setdefault(part[state], set()).add(arc.marks)
    # Counting is right only if more marks never undo acceptance.
    for kinds in cycling.values():
        unions, known = list(kinds), set(kinds)
        for marks in unions:
            more = {marks | other for other in kinds}
            alphabet.spend(len(kinds) // 10)
            if accepts(marks) and not all(map(accepts, more - {marks})):
                raise source.error(
                    automaton.condition,
                    "this needs something to stop happening for ever, as `FG a` does. No step can"
                    " show that it has, so a net has no step on which to succeed or pay",
                    "if the language does not need that, ask for Büchi acceptance: `ltl2tgba -D`",
                )
            unions += more - known
            known |= more

    def moves(counting: _Counting) -> Iterator[tuple[Guard, bool, _Counting]]:
        for state in automaton.starts if counting[0] is None else [counting[0]]:
            for guard, marks, to in arcs.get(state, ()):
                stays = part[to] == part[state]
                seen = counting[1] | marks if stays else marks
                accepted = bool(stays or marks) and accepts(seen)
                yield guard, accepted, (to, seen if stays and not accepted else frozenset())

    first = automaton.starts[0] if len(automaton.starts) == 1 else None
    start: _Counting = first, frozenset()
    return explore(alphabet, start, moves)


def _only_live(edges: Edges) -> Edges:
    alive = live(edges)
    return [[edge for edge in own if edge.to in alive] for own in edges]


def _first_choice(alphabet: Alphabet, edges: Edges) -> int | None:
    """A state in which one step can take two edges."""
    for state, own in enumerate(edges):
        taken = alphabet.logic.false
        for edge in own:
            if (taken & edge.guard).satisfiable():
                return state
            taken = alphabet.counted(taken | edge.guard)
    return None


def _subsets(alphabet: Alphabet, edges: Edges) -> Edges | None:
    """The subset construction, where it is exact: for a safe automaton or a co-safe one."""
    good = universal(edges)
    safe = not on_cycles(edges, accepting=False)
    if not safe and not on_cycles(edges, accepting=True) <= good:
        return None

    def moves(states: frozenset[int]) -> Iterator[tuple[Guard, bool, frozenset[int]]]:
        cells: dict[frozenset[int], Guard] = {frozenset(): alphabet.logic.true}
        for guard, _, to in (edge for state in sorted(states) for edge in edges[state]):
            alphabet.spend(2 * len(cells))
            before, cells = cells, {}
            for reached, cell in before.items():
                for after, part in ((reached | {to}, cell & guard), (reached, cell & ~guard)):
                    if part.satisfiable():
                        cells[after] = cells[after] | part if after in cells else part
        for after, cell in cells.items():
            if after:
                yield cell, safe or bool(after & good), frozenset(sorted(after & good)[:1]) or after

    return _only_live(explore(alphabet, frozenset([0]), moves)[1])


def _endings(source: Source, automaton: Automaton, edges: Edges) -> tuple[spec.Kind, set[int]]:
    """The kind of net, and the states in which it succeeds. Every edge leads to a live state."""
    arcs, good = graph(edges), universal(edges)
    part, accepting = components(arcs), on_cycles(edges, accepting=True)
    accepting_parts = {part[state] for state in accepting if 0 in good or state not in good}
    if automaton.rounds or any(
        not edge.output and part[state] == part[edge.to] in accepting_parts
        for state, own in enumerate(edges)
        for edge in own
    ):
        return "rounds", set()
    owing = reaching(arcs, on_cycles(edges, accepting=False))
    if accepting <= good or 0 not in owing:
        return "plain", good
    if not accepting & owing:
        return "task and rule", good | reaching(arcs.reverse(), accepting)
    raise source.error(
        automaton.condition,
        "an episode can owe nothing now and something later, as with `F a -> F b`. A net cannot"
        " tell an endless episode that is accepted from one that is not",
        "a task, a safety rule, both together, or something that recurs can be imported",
    )
