"""Reads the text of a formula, or says where it is wrong and how to mend it."""

import re
from itertools import pairwise
from typing import NamedTuple

from lark import Token, UnexpectedCharacters, UnexpectedToken
from lark.visitors import Transformer_NonRecursive, v_args

from gndsl_compiler.formats.ltl.terms import Operator, Term, Terms
from gndsl_compiler.formats.reading import MarkedError, Source, shown, stray, transformed, unquoted

MAX_CHARACTERS = 20_000

_DUAL: dict[Operator, Operator] = {
    "and": "or", "or": "and", "X": "X", "F": "G", "G": "F", "U": "R", "R": "U", "W": "M", "M": "W",
}  # fmt: skip
_SPELLED: dict[str, Operator] = {
    "X": "X", "○": "X", "◯": "X", "F": "F", "<": "F", "◇": "F", "◊": "F", "♢": "F",
    "G": "G", "[": "G", "□": "G", "⬜": "G", "◻": "G", "U": "U", "R": "R", "V": "R", "W": "W",
    "M": "M",
}  # fmt: skip
# What people write for an operator.
_HABITS = {
    "and": "&", "or": "|", "not": "!", "implies": "->", "iff": "<->", "until": "U", "u": "U",
    "release": "R", "r": "R", "w": "W", "next": "X", "x": "X", "eventually": "F", "finally": "F",
    "f": "F", "always": "G", "globally": "G", "g": "G", "gf": "GF", "-": "!",
}  # fmt: skip
_PAST = ("Y", "O", "H", "S")
_OPERANDS = ("NAME", "QUOTED", "CONSTANT", "_CLOSE")


class Parsed(NamedTuple):
    """`propositions` are in order of appearance. `notes` tell of spellings that may surprise."""

    term: Term
    propositions: list[str]
    notes: list[str]


class _Both(NamedTuple):
    """A subformula and its negation."""

    holds: Term
    fails: Term

    def negated(self) -> "_Both":
        return _Both(self.fails, self.holds)


def parse(source: Source) -> Parsed:
    parser = source.parser(MAX_CHARACTERS)
    try:
        tokens = list(parser.lex(source.text))
        tree = parser.parse(source.text)
    except UnexpectedCharacters as error:
        raise _meaningless(source, stray(error)) from None
    except UnexpectedToken as error:
        at = source.end if error.token.type == "$END" else error.token
        earlier = [token for token in tokens if (token.start_pos or 0) < (at.start_pos or 0)]
        raise _misplaced(source, earlier, at) from None
    names = [_name(token) for token in tokens if token.type in ("NAME", "QUOTED")]
    both: _Both = transformed(_Builder(source), tree)
    return Parsed(both.holds, list(dict.fromkeys(names)), _surprises(source, tokens))


def _name(token: Token) -> str:
    return unquoted(token) if token.type == "QUOTED" else str(token)


def _surprises(source: Source, tokens: list[Token]) -> list[str]:
    """Spot reads `Food` as `F ood` and `aUb` as one word, and so must we, meant or not."""
    notes = [
        f"`{token}` is read as one proposition. Write `{' '.join(token)}` for the operator."
        for token in tokens
        if re.fullmatch("[a-z][URW][a-z]", token)
    ]
    start = None
    for token, after in pairwise(tokens):
        if token not in ("F", "G", "X") or token.end_pos != after.start_pos:
            start = None
            continue
        start = token.start_pos if start is None else start
        if after.type == "NAME" and len(after) > 1:
            word = source.text[start : after.end_pos]
            notes.append(
                f"{shown(word)} is read as {shown(word.removesuffix(after) + ' ' + after)}."
                " Put it in double quotes if it is one proposition."
            )
    return list(dict.fromkeys(notes))


def _meaningless(source: Source, at: Token) -> MarkedError:
    if at == '"':
        return source.error(at, "this quote is never closed", 'end the proposition with `"`')
    if at in "[]{}":
        advice = "group with `(` and `)`; bounds are written `X[3]`, `F[0:5]` or `G[0:5]`"
    elif at in "'`\u2018\u2019\u201c\u201d":
        advice = 'put a proposition, and never the whole formula, in plain quotes: F "at home"'
    elif at in ",;":
        advice = "join formulas with `&`"
    elif at in "\\$":
        advice = "write operators as `F G X U R W ! & | -> <->`, not in LaTeX"
    else:
        advice = 'a proposition with signs in it needs double quotes, as in F "x > 5"'
        advice += "; for negation write `!`" * (at == "-")
    return source.error(at, f"{shown(at)} has no meaning in a formula", advice)


def _misplaced(source: Source, earlier: list[Token], at: Token) -> MarkedError:
    """The error for a token that cannot follow the earlier ones."""
    before, ended = earlier[-1] if earlier else None, at.type == "$END"
    if before is None and ended:
        return source.error(at, "there is no formula", "write one such as `F a & G !b`")
    if before is None or before.type not in _OPERANDS:
        where = f"after {shown(before)}" if before else f"before {shown(at)}"
        advice = "add a proposition or a formula in brackets"
        if at.type == "BINARY" or (before and before.type == "UNARY" and before.isalpha()):
            letter = at if at.type == "BINARY" else before
            advice += f'; a proposition called {letter} needs quotes, "{letter}"'
        return source.error(at, f"something is missing {where}", advice)
    if ended:
        unclosed: list[Token] = []
        for token in earlier:
            if token.type in ("_OPEN", "_CLOSE"):
                unclosed = [*unclosed, token] if token == "(" else unclosed[:-1]
        return source.error(unclosed[-1], "this `(` is never closed", "add a `)`")
    if at.type == "_CLOSE":
        return source.error(at, "this `)` closes nothing", "remove it, or add a `(`")
    message = f"an operator is missing between {shown(before)} and {shown(at)}"
    for word in sorted((at, before), key=len, reverse=True):
        if word.type == "NAME" and word.lower() in _HABITS:
            return source.error(word, message, f"write `{_HABITS[word.lower()]}` for `{word}`")
        if word in _PAST:
            return source.error(word, message, "operators on the past are not read")
    if re.fullmatch(r"[URW][^\W\d]\w*", at):
        return source.error(at, message, f"put a space after `{at[0]}`")
    if at.line != before.line:
        return source.error(at, message, "a file holds one formula; join the lines with `&`")
    return source.error(at, message, "join them with one such as `&`, `|` or `U`")


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, _Both]):
    """One method for each rule of the grammar."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source, self._terms = source, Terms()

    def _apply(self, op: Operator, token: Token, *args: _Both) -> _Both:
        return _Both(
            self._terms.make(op, (arg.holds for arg in args), token),
            self._terms.make(_DUAL[op], (arg.fails for arg in args), token),
        )

    def proposition(self, token: Token) -> _Both:
        if not (name := _name(token)):
            raise self._source.error(token, "this proposition has no name", "write one in it")
        make = self._terms.make
        return _Both(make("is", (), token, name), make("is not", (), token, name))

    def constant(self, token: Token) -> _Both:
        return self._apply("and" if token.lower() in ("true", "1", "\u22a4") else "or", token)

    def prefix(self, token: Token, arg: _Both) -> _Both:
        return arg.negated() if token.type == "NOT" else self._apply(_SPELLED[token[0]], token, arg)

    def bounded(self, token: Token, arg: _Both) -> _Both:
        bounds = [int(digits.lstrip("0")[:9] or 0) for digits in re.findall("[0-9]+", token)]
        first, last = bounds[0], bounds[-1]
        if first > last:
            raise self._source.error(token, "the bounds are reversed", "put the smaller first")
        # One flat junction, so that a nearer deadline absorbs a later one in a state.
        steps = [arg]
        for _ in range(last):
            steps.append(self._apply("X", token, steps[-1]))
        return self._apply("or" if token[0] == "F" else "and", token, *steps[first:])

    def conjunction(self, first: _Both, token: Token, *rest: _Both | Token) -> _Both:
        args = [arg for arg in rest if isinstance(arg, _Both)]
        return self._apply("and" if token.type == "AND" else "or", token, first, *args)

    disjunction = conjunction

    def binary(self, left: _Both, token: Token, right: _Both) -> _Both:
        if token.type == "BINARY":
            return self._apply(_SPELLED[token], token, left, right)
        implied = self._apply("or", token, left.negated(), right)
        if token.type == "IMPLIES":
            return implied
        same = self._apply("and", token, implied, self._apply("or", token, left, right.negated()))
        return same if token.type == "EQUIVALENT" else same.negated()
