"""What each name means where it is written, and the symbol table that editors read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gndsl_compiler.diagnostics import Problem, Report, Span
from gndsl_compiler.plan import Expr
from gndsl_compiler.syntax import tree

Kind = Literal[
    "net", "feature", "let", "parameter", "goal", "event", "composite", "template", "candidate"
]


@dataclass
class Symbol:
    """A declaration and its uses. `type` is that of a feature, parameter or `let`."""

    name: str
    kind: Kind
    span: Span
    doc: str = ""
    type: str = ""
    uses: set[Span] = field(default_factory=set)


class Value(NamedTuple):
    """A checked expression, with what the checker must know that the tree does not say."""

    expr: Expr
    # The names of an enumeration.
    values: tuple[str, ...] = ()
    size: int = 1
    depth: int = 1
    # Whether it counts a bool as a number, which only a reward may.
    counts: bool = False


@dataclass(eq=False)
class Binding:
    """A feature, parameter or `let`. `value` is None while `term` waits, and after an error."""

    symbol: Symbol
    names: "Names"
    value: Value | None = None
    term: tree.Term | None = None


class Template(NamedTuple):
    decl: tree.GoalDecl
    names: "Names"
    symbol: Symbol


class Names:
    """The names declared in one file, composite or use of a template."""

    def __init__(self, outer: "Names | None" = None) -> None:
        self.outer = outer
        self.values: dict[str, Binding] = {}
        self.templates: dict[str, Template] = {}
        # Names from statements with errors. Using one is not a second error.
        self.broken: set[str] = set()
        self.broken_import = False
        # A library checked alone cannot know the features of the net that will import it.
        self.open_ended = False

    def chain(self) -> Iterator["Names"]:
        names: Names | None = self
        while names:
            yield names
            names = names.outer

    def value(self, name: str) -> Binding | None:
        for names in self.chain():
            if name in names.values:
                return names.values[name]
        return None

    def template(self, name: str) -> Template | None:
        return next((n.templates[name] for n in self.chain() if name in n.templates), None)

    def backed_by(self, inner: "Names") -> "Names":
        """These names, and those of `inner` that would hide none of them."""
        both = Names(self)
        both.values = {name: one for name, one in inner.values.items() if not self.value(name)}
        both.broken = inner.broken
        return both

    def is_broken(self, name: str) -> bool:
        return any(name in names.broken for names in self.chain())


class Symbols:
    """One symbol for each declaration, however often its template is expanded."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.by_span: dict[Span, Symbol] = {}

    def declare(self, name: tree.Token, kind: Kind, doc: str = "") -> Symbol:
        if name.span not in self.by_span:
            self.by_span[name.span] = Symbol(name.text, kind, name.span, doc)
        return self.by_span[name.span]

    def duplicate(self, name: str, span: Span, other: Span) -> None:
        """Reports whichever of two declarations comes second."""
        if span.file == other.file:
            other, span = sorted((span, other))
        where = f"on line {other.line}" if span.file == other.file else f"in {other.file}"
        message = f"`{name}` is already declared {where}"
        self._report.error(Problem.DUPLICATE_NAME, span, message, "rename or remove one of them")


def head_span(call: tree.Term) -> Span:
    """The span of the name that a call starts with."""
    span = call.span
    return span._replace(end_line=span.line, end_column=span.column + len(call.text))
