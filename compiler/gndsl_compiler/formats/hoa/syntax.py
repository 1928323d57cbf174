"""Reads the text of an automaton into guards, marks and an acceptance condition."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.visitors import Transformer_NonRecursive, v_args

from gndsl_compiler import limits
from gndsl_compiler.formats.hoa import ROUNDS_HEADER
from gndsl_compiler.formats.monitors.alphabet import Alphabet
from gndsl_compiler.formats.reading import Source, shown, stray, transformed, unquoted
from gndsl_compiler.semantics.symbolic_formula import Formula, join
from gndsl_compiler.semantics.symbolic_logic import Guard

MAX_CHARACTERS = 200_000

# A tool may ignore a header only if it begins with a small letter.
_UNDERSTOOD = ("HOA:", "States:", "Start:", "AP:")
_EXPECTED = {"_BODY": "--BODY--", "END": "--END--", "RSQB": "]", "RBRACE": "}", "RPAR": ")"}


class Arc(NamedTuple):
    """`marks` holds `2 n` if the arc is in acceptance set `n`, and `2 n + 1` if it is not."""

    guard: Guard
    marks: frozenset[int]
    to: int


class Automaton(NamedTuple):
    """In `acceptance`, proposition `m` says that mark `m` is seen again and again.

    It has no other marks. `places` has the token of each state's number, and `condition` that of
    the acceptance header.
    """

    title: str
    rounds: bool
    alphabet: Alphabet
    starts: list[int]
    arcs: dict[int, list[Arc]]
    acceptance: Formula
    places: Mapping[int | None, Token]
    condition: Token


def is_hoa(text: str) -> bool:
    return text.lstrip().startswith(("HOA:", "/*"))


def parse(source: Source) -> Automaton:
    parser = source.parser(MAX_CHARACTERS)
    text = _without_comments(source)
    if not text.lstrip().startswith("HOA:"):
        advice = "Spot writes it by default, and with `-H`"
        raise source.error(Token("START", ""), "an automaton begins with `HOA: v1`", advice)
    try:
        tree = parser.parse(text)
    except UnexpectedCharacters as error:
        at = stray(error)
        if source.text.startswith("--ABORT--", error.pos_in_stream):
            raise source.error(at, "the tool that wrote this automaton gave up on it") from None
        raise source.error(at, f"{shown(at)} begins nothing that HOA has") from None
    except UnexpectedToken as error:
        at = source.end if error.token.type == "$END" else error.token
        if at == "HOA:":
            advice = "keep one in a file, as `autfilt -N 1` does"
            raise source.error(at, "a second automaton begins here", advice) from None
        wanted = [f"`{text}`" for kind, text in _EXPECTED.items() if kind in error.expected]
        message = f"{shown(at)} cannot stand here" if at else "the file ends too soon"
        raise source.error(at, message, f"{wanted[0]} may be missing" if wanted else None) from None
    return _Reader(source, tree).automaton()


def _without_comments(source: Source) -> str:
    """Comments nest, which a lexer cannot follow. Blanks take their place, so columns stay."""
    text, pieces, done, depth = source.text, [], 0, 0
    outside, inside = re.compile(r'"(?:[^"\\]|\\.)*"?|/\*', re.DOTALL), re.compile(r"/\*|\*/")
    while found := (inside if depth else outside).search(text, done):
        passed = text[done : found.end()]
        if depth:
            passed = re.sub(r"[^\n]", " ", passed)
        elif found[0] == "/*":
            passed = passed[:-2] + "  "
        pieces.append(passed)
        depth, done = depth + {"/*": 1, "*/": -1}.get(found[0], 0), found.end()
    if depth:
        raise source.error(source.end, "a comment is never closed", "end it with `*/`")
    return "".join(pieces) + text[done:]


def _tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def _trees(tree: Tree[Token], rule: str) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data == rule]


class _Reader:
    def __init__(self, source: Source, tree: Tree[Token]) -> None:
        self._source, self._tree = source, tree
        self._headers: dict[str, list[list[Token]]] = {}
        for header in _trees(tree, "header"):
            tokens = _tokens(header)
            self._headers.setdefault(str(tokens[0]), []).append(tokens)
        self._check_headers()
        counts = [self._count(tokens) for tokens in self._headers.get("States:", [])]
        self._state_count = min(counts, default=None)
        self._alphabet = Alphabet(self._names())
        self._labels = _Labels(source, self._alphabet)
        for alias in _trees(tree, "alias"):
            self._labels.define(alias)
        conditions = _trees(tree, "acceptance")
        if len(conditions) != 1:
            at = _tokens(conditions[1])[0] if conditions else self._headers["HOA:"][0][0]
            raise source.error(at, "an automaton has exactly one `Acceptance:` header")
        self._condition, sets = _tokens(conditions[0])
        self._sets = int(sets)
        condition = _Condition(source, self._sets)
        self._acceptance = transformed(condition, _trees(conditions[0], "formula")[0])[0]
        self._read = frozenset(self._acceptance.reads())

    def automaton(self) -> Automaton:
        states = _trees(self._tree, "state")
        places: dict[int | None, Token] = {}
        for state in states:
            token = _tokens(state)[0]
            if places.setdefault(self._state([token]), token) is not token:
                raise self._source.error(token, f"state {token} is listed twice")
        # Where only states have marks, a step that enters one takes them, so that it pays then.
        entered: dict[int, set[int]] | None = None
        if not any(_trees(edge, "marks") for state in states for edge in _trees(state, "edge")):
            entered = {int(_tokens(state)[0]): self._sets_of(state) for state in states}
        titles = [unquoted(tokens[-1]) for tokens in self._headers.get("name:", [])]
        return Automaton(
            " ".join(titles),
            ROUNDS_HEADER in self._headers,
            self._alphabet,
            [self._state(tokens[1:] or tokens) for tokens in self._headers.get("Start:", [])],
            {int(_tokens(state)[0]): list(self._arcs(state, entered)) for state in states},
            self._acceptance,
            places,
            self._condition,
        )

    def _check_headers(self) -> None:
        for name, (tokens, *again) in self._headers.items():
            if name == "HOA:" and not re.fullmatch(r"v1(\.[0-9]+)?", " ".join(tokens[1:])):
                raise self._source.error(tokens[-1], "only version 1 of HOA is read")
            if name[0].isupper() and name not in _UNDERSTOOD:
                message = f"the header {shown(name)} may change the meaning, and is not understood"
                raise self._source.error(tokens[0], message)
            if again and name in ("HOA:", "AP:"):
                raise self._source.error(again[0][0], f"{shown(name)} is given twice")

    def _count(self, tokens: list[Token]) -> int:
        if len(tokens) < 2 or tokens[1].type != "NUMBER":
            raise self._source.error(tokens[0], f"a number must follow {shown(tokens[0])}")
        return int(tokens[1])

    def _names(self) -> list[str]:
        names: dict[str, None] = {}
        for tokens in self._headers.get("AP:", []):
            count = self._count(tokens)
            for token in tokens[2:]:
                if token.type != "STRING" or token == '""' or unquoted(token) in names:
                    message = "each proposition has a name of its own, in double quotes"
                    raise self._source.error(token, message)
                names[unquoted(token)] = None
            if count != len(names):
                raise self._source.error(tokens[1], f"the header names {len(names)}, not {count}")
        return list(names)

    def _state(self, tokens: list[Token]) -> int:
        if len(tokens) > 1 and tokens[1].type == "AND":
            message = "this goes to several states at once, and alternating automata are not read"
            raise self._source.error(tokens[1], message, "convert it with `autfilt --tgba -D`")
        if len(tokens) > 1 or tokens[0].type != "NUMBER":
            raise self._source.error(tokens[-1], "one state's number must stand here")
        if self._state_count is not None and int(tokens[0]) >= self._state_count:
            message = f"there is no state {tokens[0]}: `States:` gives {self._state_count}, from 0"
            raise self._source.error(tokens[0], message)
        return int(tokens[0])

    def _sets_of(self, owner: Tree[Token]) -> set[int]:
        tokens = [token for marks in _trees(owner, "marks") for token in _tokens(marks)]
        return {_acceptance_set(self._source, token, self._sets) for token in tokens}

    def _arcs(self, state: Tree[Token], entered: dict[int, set[int]] | None) -> Iterator[Arc]:
        edges, own_sets = _trees(state, "edge"), self._sets_of(state)
        for edge, guard in zip(edges, self._guards(state, edges), strict=True):
            to = self._state(_tokens(edge))
            sets = own_sets | self._sets_of(edge) if entered is None else entered.get(to, set())
            self._alphabet.spend(2 + len(self._read) // 10)
            marks = frozenset(mark for mark in self._read if (mark // 2 in sets) != mark % 2)
            if guard.satisfiable():
                yield Arc(guard, marks, to)

    def _guards(self, state: Tree[Token], edges: list[Tree[Token]]) -> list[Guard]:
        """From the edges' own labels, from the state's, or else from their order."""
        shared = [self._labels.guard(label) for label in _trees(state, "label")]
        own = [self._labels.guard(label) for edge in edges for label in _trees(edge, "label")]
        logic = self._alphabet.logic
        if len(own) == len(edges) and not (own and shared):
            return own
        if shared and not own:
            return shared * len(edges)
        if own or len(edges) != 2 ** len(self._alphabet.names):
            message = "label the state, or each of its edges, or give an edge for every valuation"
            raise self._source.error(_tokens(state)[0], message)
        guards = [logic.true]
        for flag in logic.variables:
            guards = [guard & literal for literal in (~flag, flag) for guard in guards]
        return guards


def _acceptance_set(source: Source, token: Token, count: int) -> int:
    if int(token) >= count:
        raise source.error(token, f"there is no set {token}: `Acceptance:` gives {count}, from 0")
    return int(token)


@v_args(inline=True)
class _Labels(Transformer_NonRecursive[Token, Guard]):
    """One method for each rule of a formula, where it is a label."""

    def __init__(self, source: Source, alphabet: Alphabet) -> None:
        super().__init__(visit_tokens=False)
        self._source, self._alphabet, logic = source, alphabet, alphabet.logic
        self._leaves = {str(index): flag for index, flag in enumerate(logic.variables)}
        self._leaves |= {"t": logic.true, "f": logic.false}

    def guard(self, owner: Tree[Token]) -> Guard:
        return transformed(self, _trees(owner, "formula")[0])

    def define(self, alias: Tree[Token]) -> None:
        name = _tokens(alias)[0]
        if name in self._leaves:
            raise self._source.error(name, f"{shown(name)} is defined twice")
        self._leaves[str(name)] = self.guard(alias)

    def leaf(self, token: Token) -> Guard:
        if token not in self._leaves:
            advice = "a label has `t`, `f`, earlier aliases, and places in `AP:` counted from 0"
            raise self._source.error(token, f"{shown(token)} is not a proposition", advice)
        return self._leaves[token]

    def call(self, name: Token, *_: Token) -> Guard:
        raise self._source.error(name, f"{shown(name)} cannot stand in a label")

    def negation(self, _: Token, operand: Guard) -> Guard:
        return ~operand

    def formula(self, operand: Guard) -> Guard:
        return operand

    def chain(self, *parts: Guard | Token) -> Guard:
        both = isinstance(parts[1], Token) and parts[1].type == "AND"
        return self._alphabet.joined(both, (part for part in parts if isinstance(part, Guard)))


_Nested = tuple[Formula, int]


@v_args(inline=True)
class _Condition(Transformer_NonRecursive[Token, _Nested]):
    """The same for an acceptance condition. Each gives a formula and its depth."""

    def __init__(self, source: Source, sets: int) -> None:
        super().__init__(visit_tokens=False)
        self._source, self._sets = source, sets

    def leaf(self, token: Token, *_: object) -> _Nested:
        if token not in ("t", "f"):
            advice = "it has `Inf(0)`, `Fin(0)`, `t` and `f`, joined by `&` and `|`"
            raise self._source.error(token, f"{shown(token)} cannot stand in the condition", advice)
        return Formula("and" if token == "t" else "or"), 0

    negation = leaf

    def call(self, name: Token, negated: Token | None, number: Token) -> _Nested:
        if name not in ("Inf", "Fin"):
            raise self._source.error(name, f"{shown(name)} is neither `Inf` nor `Fin`")
        mark = 2 * _acceptance_set(self._source, number, self._sets) + (negated is not None)
        seen = Formula("and", (mark,))
        return seen if name == "Inf" else seen.negated(), 0

    def formula(self, operand: _Nested) -> _Nested:
        return operand

    def chain(self, first: _Nested, sign: Token, *rest: _Nested | Token) -> _Nested:
        parts = [first, *(part for part in rest if isinstance(part, tuple))]
        depth = 1 + max(depth for _, depth in parts)
        if depth > limits.NESTING:
            raise self._source.error(sign, f"this nests past the limit of {limits.NESTING}")
        return join("and" if sign.type == "AND" else "or", (part for part, _ in parts)), depth
