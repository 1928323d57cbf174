"""Parses each statement alone, so that one run finds every syntax error in a file."""

from typing import Any

from lark import UnexpectedToken

from gndsl_compiler.diagnostics import Problem, Report, did_you_mean
from gndsl_compiler.syntax import tree
from gndsl_compiler.syntax.advice import explain
from gndsl_compiler.syntax.grammar import Malformed, lark
from gndsl_compiler.syntax.lines import (
    BRACKETS,
    FREE_CLAUSE_WORDS,
    OPERAND_ENDS,
    SCENARIO_WORDS,
    STATEMENT_WORDS,
    Line,
    begins_statement,
    split_lines,
    takes_clauses,
    tokenize,
)
from gndsl_compiler.syntax.tree import Statement, Token

_FIRST_WORDS = {"statement": STATEMENT_WORDS, "scenario_line": SCENARIO_WORDS}
_JOINING_WORDS = {"from": "_FROM", "in": "_IN", "by": "_BY"}
FLOW_SIGNS = ("ARROW", "ACTION", "BAR", "AMPERSAND", "STAR")
_ENTRY_RULES = {"space": "features", "rewards": "settings", "test": "scenario_line"}


def parse(text: str, file: str, report: Report) -> list[Statement]:
    """The statements of normalised text. One with a syntax error is reported, and is `Broken`."""
    return _Parser(report).statements(split_lines(tokenize(text, file, report), report))


class _Parser:
    def __init__(self, report: Report) -> None:
        self.report = report

    def statements(self, lines: list[Line]) -> list[Statement]:
        found: list[Statement] = []
        for line in lines:
            first = line.tokens[0]
            statement = self.read(line, "statement") or _broken(line.tokens[:1], line.tokens[1:2])
            statement.doc = line.doc
            found.append(statement)
            if line.block is None:
                if isinstance(statement, tree.SpaceDecl | tree.RewardsDecl | tree.TestDecl):
                    message = f"`{first.text}` needs a block"
                    self.report.error(Problem.SYNTAX, first.span, message, "add `{ ... }`")
            elif (word := _block_word(line)) in _ENTRY_RULES:
                found += self.entries(statement, line, _ENTRY_RULES[word])
            else:
                found += self.body(statement, line)
        return found

    def body(self, owner: Statement, line: Line) -> list[Statement]:
        """Parses a composite's block. Returns what belongs outside it instead."""
        body = self.statements(line.block or [])
        if isinstance(owner, tree.GoalDecl) and line.closing:
            owner.body = body
            return []
        if line.closing is None:
            self.unclosed(line)
        elif not isinstance(owner, tree.Broken) and line.opening:
            message = f"`{owner.keyword.text or '->'}` takes no block"
            self.report.error(Problem.SYNTAX, line.opening.span, message, "remove the braces")
        if isinstance(owner, tree.GoalDecl):
            owner.body = [_broken(line.tokens, [])]
        # Nobody can tell where these statements belong, so only their names are kept.
        inner = [token for inside in line.block or [] for token in inside.tokens]
        return [_broken(line.tokens, inner)]

    def entries(self, owner: Statement, line: Line, rule: str) -> list[Statement]:
        """Parses a `space`, `rewards` or `test` block. Returns what belongs outside it."""
        outside: list[Statement] = []
        block = line.block or []
        if line.closing is None:
            self.unclosed(line)
            cut = next((i for i, inner in enumerate(block) if _is_statement(inner)), len(block))
            block, outside = block[:cut], self.statements(block[cut:])
        for inner in block:
            parsed = self.read(inner, rule)
            if parsed is not None and inner.opening:
                self.report.error(Problem.SYNTAX, inner.opening.span, "unexpected `{`")
            if parsed is None or isinstance(owner, tree.Broken):
                outside.append(_broken(line.tokens, inner.tokens if rule == "features" else []))
            elif isinstance(owner, tree.SpaceDecl):
                owner.features += [feature._replace(doc=inner.doc) for feature in parsed]
            elif isinstance(owner, tree.RewardsDecl):
                owner.settings += parsed
            elif isinstance(owner, tree.TestDecl):
                owner.lines.append(parsed)
        return outside

    def unclosed(self, line: Line) -> None:
        span = (line.opening or line.tokens[0]).span
        self.report.error(Problem.SYNTAX, span, "this `{` is never closed", "add `}`")

    def read(self, line: Line, rule: str) -> Any:
        """What the grammar's `rule` makes of the line, or None once its error is reported."""
        tokens = with_keywords(line.tokens, rule)
        parser: Any = lark().parse_interactive(start=rule)
        result, index = None, 0
        try:
            try:
                # The parser reads only a token's type, so ours pass through it to the tree.
                for token in (*tokens, Token("$END", "", tokens[-1].span)):
                    result = parser.feed_token(token)
                    index += 1
            except UnexpectedToken:
                raise explain(tokens, index, parser.accepts()) from None
            if isinstance(result, tree.FlowDecl) and result.flow.kind == "name":
                message = f"`{result.flow.text}` alone is not a statement"
                hint = did_you_mean(result.flow.text, STATEMENT_WORDS) or "a flow needs `->`"
                raise Malformed(Problem.SYNTAX, result.flow.span, message, hint)
        except Malformed as error:
            self.report.error(*error.args)
            return None
        return result


def with_keywords(tokens: list[Token], rule: str) -> list[Token]:
    """Marks the words that are keywords only because of where they stand."""
    tokens = list(tokens)
    first = tokens[0]
    starts_flow = len(tokens) > 1 and tokens[1].type in FLOW_SIGNS
    if first.text in _FIRST_WORDS.get(rule, ()) and not starts_flow:
        tokens[0] = first._replace(type=first.text.upper())
    elif rule == "statement" and [token.text for token in tokens[:2]] == ["end", "after"]:
        tokens[:2] = first._replace(type="END"), tokens[1]._replace(type="AFTER")
    has_clauses, depth = rule == "statement" and takes_clauses(tokens), 0
    for index, token in enumerate(tokens[1:], 1):
        depth += BRACKETS.get(token.type, 0)
        if token.text in _JOINING_WORDS and tokens[index - 1].type in OPERAND_ENDS:
            tokens[index] = token._replace(type=_JOINING_WORDS[token.text])
        elif token.text in FREE_CLAUSE_WORDS and tokens[index - 1].type in OPERAND_ENDS:
            if has_clauses and not depth:
                tokens[index] = token._replace(type=FREE_CLAUSE_WORDS[token.text])
        elif token.type == "CLAUSE" and tokens[0].type == "ENV":
            tokens[index] = token._replace(type="NAME")
    return tokens


def _block_word(line: Line) -> str:
    """The keyword that says what a block holds, even if it is misspelt."""
    word = line.tokens[0].text
    if word in STATEMENT_WORDS:
        return word
    return next((known for known in _ENTRY_RULES if did_you_mean(word, [known])), word)


def _is_statement(line: Line) -> bool:
    first, second = [*line.tokens, line.opening or line.tokens[0]][:2]
    is_declaration = first.text in STATEMENT_WORDS and begins_statement(first, second)
    return is_declaration or any(token.type in ("ARROW", "ACTION") for token in line.tokens)


def _broken(heading: list[Token], names: list[Token]) -> tree.Broken:
    return tree.Broken(heading[0], [token.text for token in names])
