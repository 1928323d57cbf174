"""The syntax tree. Nothing here has been checked for names or types."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gndsl_compiler.diagnostics import Span


class Token(NamedTuple):
    """`type` is a terminal of the grammar. A name's `text` is in Unicode's composed form."""

    type: str
    text: str
    span: Span


class Term(NamedTuple):
    """A node of an expression or a flow.

    Expressions: `name`, `number`, `boolean` and `string` (each with its `text`), `call` and
    `member` (the name in `text`), `tuple`, `and`, `or`, `not`, `sum`, `neg`, and `binary` (the
    operator in `text`). Flows: `name`, `sequence` (with an action or None for each arrow),
    `choice`, `group` and `repeat` (the flow, then the count). An `after` holds a list of `name`.
    """

    kind: str
    span: Span
    args: tuple["Term", ...] = ()
    text: str = ""
    actions: tuple[str | None, ...] = ()
    depth: int = 1


class Typed(NamedTuple):
    """A feature or a parameter. `type` is None for an enumeration of `values`.

    A set has a `size`: what stands between its brackets, which may be nothing.
    """

    name: Token
    type: Token | None
    values: tuple[Token, ...]
    fact: str | None = None
    doc: str = ""
    size: Token | None = None


class Setting(NamedTuple):
    name: Token
    value: Term


class Clause(NamedTuple):
    word: Token
    value: Term


class Range(NamedTuple):
    name: Token
    first: Term
    last: Term
    stride: Term | None


@dataclass
class Statement:
    """`keyword` is the first token; `doc` is the comment right above."""

    keyword: Token
    doc: str = field(default="", kw_only=True)


@dataclass
class Broken(Statement):
    """A statement with a syntax error, and the names that it probably meant to declare."""

    names: list[str]


@dataclass
class NetDecl(Statement):
    name: Token
    clauses: list[Clause]


@dataclass
class EnvDecl(Statement):
    id: str
    settings: list[Setting]


@dataclass
class ImportDecl(Statement):
    path: Term


@dataclass
class LetDecl(Statement):
    name: Token
    value: Term


@dataclass
class GoalDecl(Statement):
    """A goal, event or candidate. A template has `parameters`, and a use of one has `use`."""

    name: Token
    parameters: list[Typed] | None
    ranges: list[Range] | None
    use: Term | None
    clauses: list[Clause]
    body: list[Statement] | None = None


@dataclass
class FlowDecl(Statement):
    flow: Term


@dataclass
class EndDecl(Statement):
    after: Term


@dataclass
class SpaceDecl(Statement):
    features: list[Typed] = field(default_factory=list)


@dataclass
class RewardsDecl(Statement):
    settings: list[Setting] = field(default_factory=list)


@dataclass
class StepLine(Statement):
    settings: list[Setting]


@dataclass
class ExpectLine(Statement):
    what: Token
    goals: list[Token]
    value: Term | None


@dataclass
class TestDecl(Statement):
    name: Term
    lines: list[StepLine | ExpectLine] = field(default_factory=list)
