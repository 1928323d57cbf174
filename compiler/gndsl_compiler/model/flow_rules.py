"""The rules that flow lines must follow, checked on their syntax before any net is wired."""

from collections.abc import Callable

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Report
from gndsl_compiler.syntax.tree import Term

# The way from a line down to one name in it: each enclosing term, and which part of it.
_Trail = tuple[tuple[Term, int], ...]


class FlowRules:
    """Checks the flow lines of one scope, and counts the copies that repetition asks for."""

    def __init__(
        self, report: Report, knows: Callable[[Term], bool], count: Callable[[Term], float | None]
    ) -> None:
        self._report, self._knows, self._count = report, knows, count
        self.copies: dict[str, int] = {}
        self.counts: dict[Term, int] = {}
        # Where each goal first appears.
        self.used: dict[str, Term] = {}
        self._in_line: dict[str, _Trail] = {}
        self._sound = True
        self._advised = False

    def check(self, line: Term) -> bool:
        """Whether the line can be wired."""
        self._in_line, self._sound, self._advised = {}, True, False
        self._visit(line, (), False, False, None)
        bare = line.kind in ("choice", "group") and all(arg.kind == "name" for arg in line.args)
        if self._sound and bare:
            self._refuse(line, "this flow leads nowhere", "join it to other goals with `->`")
        return self._sound

    def _refuse(self, term: Term, message: str, suggestion: str | None = None) -> None:
        self._sound = False
        self._report.error(Problem.FLOW_RULE, term.span, message, suggestion)

    def _visit(
        self, term: Term, trail: _Trail, entered: bool, followed: bool, copies: int | None
    ) -> None:
        if term.kind == "name":
            self._name(term, trail, entered, followed, copies)
        elif term.kind == "repeat":
            total = self._repetitions(term.args[1]) * (copies or 1)
            if total > limits.REPETITION:
                message = f"this repeats past the limit of {limits.REPETITION:,} copies"
                raise self._report.limit(term.span, message)
            self._visit(term.args[0], (*trail, (term, 0)), True, True, total)
        else:
            chained, last = term.kind == "sequence", len(term.args) - 1
            for index, arg in enumerate(term.args):
                enters, follows = chained and index > 0, chained and index < last
                below = (*trail, (term, index))
                self._visit(arg, below, entered or enters, followed or follows, copies)

    def _repetitions(self, term: Term) -> int:
        count = self._count(term)
        if count is None:
            self._sound = False
        elif count < 1:
            self._refuse(term, "a flow is repeated at least once")
        self.counts[term] = max(1, int(count or 1))
        return self.counts[term]

    def _name(
        self, term: Term, trail: _Trail, entered: bool, followed: bool, copies: int | None
    ) -> None:
        name = term.text
        if name in ("start", "end"):
            self._terminal(term, trail, entered, copies is not None)
        elif not self._knows(term):
            self._sound = False
        elif name in self.copies or (copies and name in self.used):
            message = f"`{name}` is repeated with `*`, so it can appear nowhere else"
            self._refuse(term, message, "declare a second goal for the other visit")
        elif name in self._in_line:
            self._again(term, self._in_line[name], trail, followed)
        else:
            self.used.setdefault(name, term)
            self._in_line[name] = trail
            if copies:
                self.copies[name] = copies

    def _terminal(self, term: Term, trail: _Trail, entered: bool, repeated: bool) -> None:
        # What holds it, leaving out choices, which only offer it among others.
        holders = [(outer, index) for outer, index in trail if outer.kind != "choice"]
        outer, index = holders[-1] if holders else (term, 0)
        if repeated:
            self._refuse(term, f"`{term.text}` cannot be repeated", "move it out of the brackets")
        elif outer.kind == "group":
            self._refuse(term, f"`{term.text}` cannot be a concurrent branch")
        elif term.text == "start" and entered:
            self._refuse(term, "no arc can lead to `start`", "to loop, go back to the first goal")
        elif term.text == "end" and outer.kind == "sequence" and index < len(outer.args) - 1:
            self._refuse(term, "no arc can leave `end`")

    def _again(self, term: Term, first: _Trail, second: _Trail, followed: bool) -> None:
        parting = next(a[0] for a, b in zip(first, second, strict=False) if a[1] != b[1])
        if parting.kind == "sequence" and not followed:
            return  # it closes a loop
        advice = "a second visit needs a second goal; to loop, end the line with it"
        if parting.kind == "choice":
            orders = [[step.text for step in arg.args] for arg in parting.args]
            advice = "to merge alternatives, write `A | B -> C`"
            if all(orders[0]) and all(sorted(order) == sorted(orders[0]) for order in orders):
                if self._advised:
                    return
                self._advised = bool(orders[0])
                advice = f"for any order, write `{' & '.join(orders[0] or 'AB')}`"
        self._refuse(term, f"`{term.text}` appears twice in this flow", advice)
