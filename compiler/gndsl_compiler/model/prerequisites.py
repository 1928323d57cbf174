"""Checks the `after` lists of one scope, and turns them into gates."""

from graphlib import CycleError, TopologicalSorter

from gndsl_compiler.diagnostics import Problem
from gndsl_compiler.model.declarations import Block
from gndsl_compiler.model.flow_rules import FlowRules
from gndsl_compiler.model.names import head_span
from gndsl_compiler.model.wiring import Piece, Wiring
from gndsl_compiler.plan import Way
from gndsl_compiler.syntax.tree import Term

_SHOWN_IN_A_CYCLE = 10


class Prerequisites:
    def __init__(self, wiring: Wiring, scope: int, block: Block, flows: FlowRules) -> None:
        self._wiring, self._scope, self._block, self._flows = wiring, scope, block, flows
        self._copies: dict[str, list[Piece]] = {}
        self._lists: dict[str, Term] = {"end": block.end} if block.end else {}
        # How many splits and composites lie before a first goal that is `after start`.
        self.depth = 0
        self.sound = True

    def add(self, name: str, copies: list[Piece]) -> None:
        """Takes in one of the scope's goals, which repetition may have copied."""
        self._copies[name] = copies
        if copies[0].after:
            self._lists[name] = copies[0].after

    def wire(self, flows_end: bool) -> list[int]:
        """Adds the gates, and gives the places where a path stands from the start.

        If a flow also leads to `end`, then `end` can do without any goal that has a list.
        """
        named = {owner: self._named(owner, after) for owner, after in self._lists.items()}
        self._refuse_cycle(named)
        needed = ["end"] if "end" in named else []
        seen = set(needed)
        for owner in () if flows_end else needed:
            fresh = [name for name in named[owner].values() if name in named and name not in seen]
            seen.update(fresh)
            needed += fresh
        openings = []
        for owner, after in self._lists.items():
            piece = None if owner == "end" else self._copies[owner][0]
            way = piece.entries[0] if piece else Way("end", self._scope)
            needs = list(named[owner])
            place = self._wiring.gate(self._scope, needs, way, owner not in seen, after.span)
            if piece and not needs:
                openings.append(place)
                self.depth = max(self.depth, piece.depth)
        return openings

    def _refuse(self, term: Term, message: str, suggestion: str | None = None) -> None:
        self.sound = False
        self._wiring.report.error(Problem.FLOW_RULE, term.span, message, suggestion)

    def _named(self, owner: str, after: Term) -> dict[int, str]:
        """The place after each goal in a list, and that goal's name."""
        if owner in self._flows.used:
            message = f"`{owner}` has `after`, so it cannot be in a flow"
            hint = "take it out of this flow, or remove its `after`"
            self._refuse(self._flows.used[owner], message, hint)
        if owner == "end" and all(term.text == "start" for term in after.args):
            self._refuse(after, "`start` cannot lead straight to `end`", "name a goal")
        found = (self._goal(term) for term in after.args if term.text != "start")
        return dict(filter(None, found))

    def _goal(self, term: Term) -> tuple[int, str] | None:
        name = term.text.partition(".")[0].partition("[")[0]
        head = term._replace(text=name)
        if name == "end":
            self._refuse(term, "nothing can follow `end`")
            return None
        if not self._block.use_goal(head._replace(span=head_span(head)), self._wiring.report):
            self.sound = False
            return None
        copies, suffix = self._copies[name], term.text[len(name) :]
        if "." in suffix:
            message = f"only the lines inside `{name}` can use its goals"
            self._refuse(term, message, f"write `{name}` here")
        elif name not in self._lists and name not in self._flows.used and not self._block.broken:
            message = f"`{name}` is never next: it has no `after`, and is in no flow"
            self._refuse(term, message, f"give `{name}` a clause such as `after start`")
        elif not suffix:
            return copies[-1].exits[0], name
        elif name not in self._flows.copies:
            self._refuse(term, f"`{name}` is not repeated", f"write `{name}` here")
        elif suffix[1:-1].isdecimal() and 1 <= float(suffix[1:-1]) <= len(copies):
            return copies[int(float(suffix[1:-1])) - 1].exits[0], name
        else:
            self._refuse(term, f"`{name}` runs from `{name}[1]` to `{name}[{len(copies)}]`")
        return None

    def _refuse_cycle(self, named: dict[str, dict[int, str]]) -> None:
        try:
            TopologicalSorter({owner: one.values() for owner, one in named.items()}).prepare()
        except CycleError as error:
            first, *others = reversed(error.args[1])
            if len(others) > _SHOWN_IN_A_CYCLE:
                others[_SHOWN_IN_A_CYCLE - 1 : -1] = ["..."]
            message = f"`{first}` waits for itself: {' after '.join([first, *others])}"
            hint = "a goal with `after` is achieved once; for one that comes back, use a loop"
            self._refuse(self._lists[first], message, hint)
