"""Loads the Lark grammar, and builds the syntax tree as its rules are reduced."""

import json
import re
from functools import cache
from itertools import pairwise
from typing import Any

from lark import Lark, Transformer, v_args

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Span
from gndsl_compiler.resources import bundled
from gndsl_compiler.syntax import tree
from gndsl_compiler.syntax.tree import Term, Token


class Malformed(Exception):
    """A statement that cannot be read. The arguments are those of `Report.error`."""

    def __init__(
        self, problem: Problem, span: Span, message: str, suggestion: str | None = None
    ) -> None:
        super().__init__(problem, span, message, suggestion)


@cache
def lark() -> Lark:
    return Lark(
        (bundled("grammars") / "gnet.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start=["statement", "features", "settings", "scenario_line"],
        transformer=_Builder(),
    )


def _term(kind: str, args: Any, text: str = "", span: Span | None = None) -> Term:
    span = span or args[0].span.to(args[-1].span)
    depth = 1 + max((arg.depth for arg in args), default=0)
    if depth > limits.NESTING:
        raise Malformed(Problem.LIMIT, span, f"this nests past the limit of {limits.NESTING}")
    return Term(kind, span, tuple(args), text, (), depth)


def _bracketed(kind: str, parts: tuple[Any, ...], text: str = "") -> Term:
    args = [part for part in parts if isinstance(part, Term)]
    return _term(kind, args, text, parts[0].span.to(parts[-1].span))


def unquote(token: Token) -> str:
    """JSON's escapes are read; any other backslash stands for itself, as in a Windows path."""
    escape = r'\\["\\/nrt]|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}'
    return re.sub(escape, lambda match: str(json.loads(f'"{match[0]}"')), token.text[1:-1])


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def net(self, keyword: Token, name: Token, clauses: list[tree.Clause]) -> tree.NetDecl:
        return tree.NetDecl(keyword, name, clauses)

    def env(self, keyword: Token, name: Token, settings: Any) -> tree.EnvDecl:
        return tree.EnvDecl(keyword, unquote(name), settings or [])

    def import_(self, keyword: Token, path: Token) -> tree.ImportDecl:
        return tree.ImportDecl(keyword, self.string(path))

    def let(self, keyword: Token, name: Token, value: Term) -> tree.LetDecl:
        return tree.LetDecl(keyword, name, value)

    def goal(self, *parts: Any) -> tree.GoalDecl:
        return tree.GoalDecl(*parts)

    def heading(self, keyword: Token, name: Token | None = None) -> tree.Statement:
        if name:
            return tree.TestDecl(keyword, self.string(name))
        return tree.SpaceDecl(keyword) if keyword.type == "SPACE" else tree.RewardsDecl(keyword)

    def names(self, *items: Any) -> list[Any]:
        return list(items)

    def features(self, *groups: list[Any]) -> list[Any]:
        return [item for group in groups for item in group]

    clauses = ranges = settings = names
    parameters = features

    def clause(self, word: Token, value: Term) -> tree.Clause:
        return tree.Clause(word, value)

    def after(self, word: Token, *goals: Token) -> tree.Clause:
        return tree.Clause(word, _term("after", [self.name(goal) for goal in goals]))

    def end(self, keyword: Token, after: tree.Clause) -> tree.EndDecl:
        return tree.EndDecl(keyword, after.value)

    def range(self, *parts: Any) -> tree.Range:
        return tree.Range(*parts)

    def feature(self, features: list[tree.Typed], fact: Token | None) -> list[tree.Typed]:
        return [one._replace(fact=unquote(fact)) for one in features] if fact else features

    def typed(
        self, names: list[Token], kind: Token | list[Token], size: Token | None = None
    ) -> list[tree.Typed]:
        if isinstance(kind, list):
            return [tree.Typed(name, None, tuple(kind)) for name in names]
        return [tree.Typed(name, kind, (), size=size) for name in names]

    def size(self, *parts: Token) -> Token:
        text = "".join(part.text for part in parts[1:-1])
        return Token("NUMBER", text, parts[0].span.to(parts[-1].span))

    def setting(self, name: Token, value: Term) -> tree.Setting:
        return tree.Setting(name, value)

    def step(self, keyword: Token, settings: Any) -> tree.StepLine:
        return tree.StepLine(keyword, settings or [])

    def expect(self, keyword: Token, what: Token, *rest: Any) -> tree.ExpectLine:
        if what.type == "CLAUSE":
            return tree.ExpectLine(keyword, what, [], rest[0])
        return tree.ExpectLine(keyword, what, list(rest), None)

    def goal_name(self, *parts: Token) -> Token:
        return Token("NAME", "".join(part.text for part in parts), parts[0].span.to(parts[-1].span))

    def flow(self, flow: Term) -> tree.FlowDecl:
        return tree.FlowDecl(Token("FLOW", "", flow.span), flow)

    def sequence(self, *parts: Any) -> Term:
        actions = tuple(arrow.text[2:-3].strip() or None for arrow in parts[1::2])
        return _term("sequence", parts[::2])._replace(actions=actions)

    def group(self, *parts: Any) -> Term:
        for sign in parts[1::2]:
            if sign.text != parts[1].text:
                advice = "write `(A & B) | C` or `A & (B | C)`"
                message = "mixing `|` and `&` needs brackets"
                raise Malformed(Problem.FLOW_RULE, sign.span, message, advice)
        return _term("choice" if parts[1].text == "|" else "group", parts[::2])

    def repeat(self, flow: Term, _: Token, count: Term) -> Term:
        return _term("repeat", (flow, count))

    def member_item(self, outer: Token, inner: Token) -> Term:
        message = f"only the flows inside `{outer.text}` can use its goals"
        advice = f"write `{outer.text}` here"
        raise Malformed(Problem.FLOW_RULE, outer.span.to(inner.span), message, advice)

    def disjunction(self, *args: Term) -> Term:
        return _term("or", args)

    def conjunction(self, *args: Term) -> Term:
        return _term("and", args)

    def negation(self, word: Token, arg: Term) -> Term:
        return _term("not", (arg,), span=word.span.to(arg.span))

    def comparison(self, *parts: Any) -> Term:
        pairs = zip(pairwise(parts[::2]), parts[1::2], strict=True)
        links = [_term("binary", pair, sign.text) for pair, sign in pairs]
        return links[0] if len(links) == 1 else _term("and", links)

    def sum(self, first: Term, *rest: Any) -> Term:
        return _term("sum", (first, *map(self._signed, rest[::2], rest[1::2])))

    def product(self, left: Term, sign: Token, right: Term) -> Term:
        return _term("binary", (left, right), sign.text)

    def signed(self, sign: Token, arg: Term) -> Term:
        return self._signed(sign, arg)

    def _signed(self, sign: Token, arg: Term) -> Term:
        return arg if sign.text == "+" else _term("neg", (arg,), span=sign.span.to(arg.span))

    def member(self, owner: Term, name: Token) -> Term:
        return _term("member", (owner,), name.text, owner.span.to(name.span))

    def name(self, token: Token) -> Term:
        return Term("name", token.span, (), token.text)

    def number(self, token: Token) -> Term:
        return Term("number", token.span, (), token.text)

    def boolean(self, token: Token) -> Term:
        return Term("boolean", token.span, (), token.text)

    def string(self, token: Token) -> Term:
        return Term("string", token.span, (), unquote(token))

    def call(self, *parts: Any) -> Term:
        return _bracketed("call", parts, parts[0].text)

    def tuple(self, *parts: Any) -> Term:
        return _bracketed("tuple", parts)
