"""Turns checked flow lines into places, ways, splits and synchronisations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Report, Span
from gndsl_compiler.model.net import Spans
from gndsl_compiler.plan import Flow, Gate, Place, Scope, Split, Sync, Way
from gndsl_compiler.syntax.tree import Term


class Piece(NamedTuple):
    """A flow seen from outside: the ways into it, and the places where it is done.

    `depth` is how many splits and composites a path may pass to reach a first goal. `after` is
    the list that a goal has in place of a flow.
    """

    entries: list[Way]
    exits: list[int]
    depth: int = 0
    after: Term | None = None


class Wiring:
    """The places of a whole net."""

    def __init__(self, report: Report, spans: Spans) -> None:
        self.report, self.spans = report, spans
        self.scopes: list[int] = []
        self.ways: list[dict[tuple[str, int], Way]] = []
        # The same group, written twice, is one split and one synchronisation.
        self._splits: dict[frozenset[frozenset[tuple[str, int]]], int] = {}
        self._syncs: dict[frozenset[frozenset[int]], Sync] = {}
        self._branches: list[Split] = []
        self._gates: list[Gate] = []
        self._arcs = 0
        # For each split and composite, how many routes lead through it to a first goal.
        self._routes: dict[tuple[str, int], int] = {}

    def place(self, scope: int, span: Span) -> int:
        self.scopes.append(scope)
        self.ways.append({})
        self.spans.places.append(span)
        return len(self.ways) - 1

    def link(self, places: list[int], ways: list[Way], action: str | None, span: Span) -> None:
        self._arcs += len(places) * len(ways)
        if self._arcs > limits.ARCS:
            raise self.report.limit(
                span, f"the net has more than the limit of {limits.ARCS:,} arcs"
            )
        for way in ways:
            key, named = (way.kind, way.index), replace(way, action=action) if action else way
            for place in places:
                if self.ways[place].setdefault(key, named).action is None:
                    self.ways[place][key] = named

    def way_into(self, way: Way, places: Sequence[int], span: Span) -> Way:
        """Counts the routes through a split or composite, which nesting can multiply."""
        routes = sum(self._routes.get(key, 1) for place in places for key in self.ways[place])
        if routes > limits.ARCS:
            raise self.report.limit(
                span, f"this has more than the limit of {limits.ARCS:,} ways in"
            )
        self._routes[way.kind, way.index] = routes
        return way

    def split(self, scope: int, branches: list[list[Way]], span: Span) -> Way:
        key = frozenset(frozenset((way.kind, way.index) for way in ways) for ways in branches)
        if key not in self._splits:
            self._splits[key] = len(self._branches)
            places = tuple(self.place(scope, span) for _ in branches)
            for place, ways in zip(places, branches, strict=True):
                self.link([place], ways, None, span)
            self._branches.append(Split(places))
            self.spans.splits.append(span)
        index = self._splits[key]
        return self.way_into(Way("split", index), self._branches[index].branches, span)

    def sync(self, scope: int, branches: list[list[int]], span: Span) -> int:
        """The place after a synchronisation."""
        key = frozenset(map(frozenset, branches))
        if key not in self._syncs:
            self._syncs[key] = Sync(tuple(map(tuple, branches)), self.place(scope, span))
            self.spans.syncs.append(span)
        return self._syncs[key].after

    def gate(self, scope: int, needs: list[int], way: Way, optional: bool, span: Span) -> int:
        """The place where a path appears, before `way`, once `needs` are done."""
        place = self.place(scope, span)
        self._arcs += len(needs)
        self.link([place], [way], None, span)
        self._gates.append(Gate(tuple(sorted(set(needs))), place, optional))
        self.spans.gates.append(span)
        return place

    def flow(self, scopes: list[Scope]) -> Flow:
        places = zip(self.scopes, self.ways, strict=True)
        return Flow(
            tuple(scopes),
            tuple(Place(scope, tuple(ways.values())) for scope, ways in places),
            tuple(self._branches),
            tuple(self._syncs.values()),
            gates=tuple(self._gates),
        )


class ScopeWiring:
    """Wires one scope's lines. `nodes` gives each mention of a goal its piece: a repeated goal's
    next copy, or else always the same."""

    def __init__(
        self,
        wiring: Wiring,
        scope: int,
        start: int,
        nodes: Mapping[str, Iterator[Piece]],
        counts: Mapping[Term, int],
    ) -> None:
        self._wiring, self._scope, self._start = wiring, scope, start
        self._nodes, self._counts = nodes, counts
        self._ends: dict[int, Term] = {}
        self._waiting: set[int] = set()
        self.depth = 0

    @property
    def ends(self) -> bool:
        """Whether a flow leads to `end`."""
        return bool(self._ends)

    def wire(self, lines: list[Term]) -> None:
        for line in lines:
            self._piece(line, False, False)
        for place, term in self._ends.items():
            if place == self._start:
                self._refuse(term, "`start` cannot lead straight to `end`", "put a goal between")
            elif len(self._wiring.ways[place]) > 1 or place in self._waiting:
                message = "`end` is reached at once, so it must be the only arc out of a goal"
                self._refuse(term, message, "put a goal or an event before `end`")

    def _refuse(self, term: Term, message: str, suggestion: str | None = None) -> None:
        self._wiring.report.error(Problem.FLOW_RULE, term.span, message, suggestion)

    def _piece(self, term: Term, entered: bool, followed: bool) -> Piece:
        """A group splits only if an arc enters it, and synchronises only if an arc leaves it."""
        if term.kind == "name":
            if term.text == "start":
                return Piece([], [self._start])
            if term.text == "end":
                return Piece([Way("end", self._scope)], [])
            return next(self._nodes[term.text])
        if term.kind == "sequence":
            return self._chain(term.args, term.actions, entered, followed)
        if term.kind == "repeat":
            count = self._counts[term.args[1]]
            return self._chain(term.args[:1] * count, (None,) * (count - 1), entered, followed)
        parts = [self._piece(arg, entered, followed) for arg in term.args]
        depth = max(part.depth for part in parts)
        if term.kind == "choice":
            entries = [way for part in parts for way in part.entries]
            return Piece(entries, [place for part in parts for place in part.exits], depth)
        entries, exits = [], []
        if entered:
            entries = [self._wiring.split(self._scope, [part.entries for part in parts], term.span)]
        if followed:
            if not all(part.exits for part in parts):
                self._refuse(term, "a branch that goes to `end` can never synchronise")
            self._waiting.update(place for part in parts for place in part.exits)
            exits = [self._wiring.sync(self._scope, [part.exits for part in parts], term.span)]
        return Piece(entries, exits, depth + 1)

    def _chain(
        self,
        terms: tuple[Term, ...],
        actions: tuple[str | None, ...],
        entered: bool,
        followed: bool,
    ) -> Piece:
        parts = [
            self._piece(term, entered or index > 0, followed or index < len(terms) - 1)
            for index, term in enumerate(terms)
        ]
        for (left, right), action, term in zip(pairwise(parts), actions, terms[1:], strict=True):
            if not left.exits:
                self._refuse(term, "nothing can follow `end`")
            if right.depth > 2 * limits.NESTING:
                message = f"groups and composites nest past the limit of {2 * limits.NESTING}"
                raise self._wiring.report.limit(term.span, message)
            self._wiring.link(left.exits, right.entries, action, term.span)
            if any(way.kind == "end" for way in right.entries):
                self._ends |= dict.fromkeys(left.exits, term)
            if self._start in left.exits:
                self.depth = max(self.depth, right.depth)
        return Piece(parts[0].entries, parts[-1].exits, parts[0].depth)
