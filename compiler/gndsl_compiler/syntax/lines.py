"""Cuts text into tokens, and tokens into statements and blocks, before any parsing."""

import unicodedata
from dataclasses import dataclass, field

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Report, Span
from gndsl_compiler.syntax.grammar import lark
from gndsl_compiler.syntax.tree import Token

CLAUSE_WORDS = ("when", "toward", "avoid", "keep", "reward", "prior")
# These begin a clause only where no name could stand, and so they are not reserved.
FREE_CLAUSE_WORDS = {"after": "AFTER", "step": "CLAUSE"}
ALL_CLAUSE_WORDS = (*CLAUSE_WORDS, *FREE_CLAUSE_WORDS)
STATEMENT_WORDS = (
    "net", "env", "import", "space", "let", "goal", "event", "candidate", "rewards", "test",
)  # fmt: skip
SCENARIO_WORDS = ("step", "expect")
OPERAND_ENDS = {"NAME", "NUMBER", "STRING", "BOOLEAN", "RPAR", "RSQB"}
_OPERAND_STARTS = {"NAME", "NUMBER", "BOOLEAN", "LPAR", "MINUS", "PLUS", "NOT"}

RESERVED_WORDS = {"and": "_AND", "or": "_OR", "not": "NOT", "true": "BOOLEAN", "false": "BOOLEAN"}
RESERVED_WORDS |= dict.fromkeys(CLAUSE_WORDS, "CLAUSE")
# A statement goes on past a line's end if one of these is on either side of it.
_JOINERS = {
    "ARROW", "ACTION", "BAR", "AMPERSAND", "STAR", "DIVIDE", "PLUS", "MINUS", "COMPARE", "EQUAL",
    "COMMA", "_AND", "_OR", "NOT", "CLAUSE", "HABIT",
}  # fmt: skip
BRACKETS = {"LPAR": 1, "LSQB": 1, "RPAR": -1, "RSQB": -1}


@dataclass
class Line:
    """One statement, however many lines of text it takes, and the block that follows it."""

    tokens: list[Token] = field(default_factory=list)
    doc: str = ""
    block: "list[Line] | None" = None
    opening: Token | None = None
    closing: Token | None = None


def normalise(text: str) -> str:
    """The text as a file opened in Python gives it: no byte-order mark, and `\\n` line ends."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def tokenize(text: str, file: str, report: Report) -> list[Token]:
    """Every token of normalised text, comments and line ends included. Only size can stop it."""
    tokens: list[Token] = []
    for raw in lark().lex(text, dont_ignore=True):
        kind, word, line, column = raw.type, raw.value, raw.line or 1, raw.column or 1
        if kind != "BLANK":
            span = Span(file, line, column, line, column + len(word))
            if kind in ("NAME", "ACTION"):
                kind, word = RESERVED_WORDS.get(word, kind), unicodedata.normalize("NFC", word)
            if len(tokens) == limits.TOKENS:
                raise report.limit(span, f"the file passes the limit of {limits.TOKENS:,} tokens")
            tokens.append(Token(kind, word, span))
    return tokens


def split_lines(tokens: list[Token], report: Report) -> list[Line]:
    """Groups tokens into statements, leaving out comments and line ends."""
    code = [token for token in tokens if token.type not in ("NEWLINE", "COMMENT")]
    comments = {
        token.span.line: token.text
        for index, token in enumerate(tokens)
        if token.type == "COMMENT" and (index == 0 or tokens[index - 1].type == "NEWLINE")
    }
    top: list[Line] = []
    owners: list[Line] = []
    block, line, depth = top, None, 0
    for index, token in enumerate(code):
        if token.type == "OPEN":
            if len(owners) == limits.NESTING:
                raise report.limit(token.span, f"blocks nest past the limit of {limits.NESTING}")
            if line is None:
                block.append(line := Line([token]))
            owners.append(line)
            block = line.block = []
            line.opening, line = token, None
        elif token.type == "CLOSE":
            if owners:
                owners.pop().closing = token
            else:
                report.error(Problem.SYNTAX, token.span, "this `}` closes nothing", "remove it")
            block, line = (owners[-1].block or []) if owners else top, None
        elif token.type == "SEMICOLON":
            line = None
        else:
            starts_line = index == 0 or code[index - 1].span.line < token.span.line
            if line is None or (
                starts_line and not _goes_on(line, code[index - 1 : index + 2], depth)
            ):
                doc = _comment_above(token.span.line, comments) if starts_line else ""
                block.append(line := Line(doc=doc))
                depth = 0
            line.tokens.append(token)
            depth += BRACKETS.get(token.type, 0)
            if depth > limits.NESTING:
                raise report.limit(token.span, f"brackets nest past the limit of {limits.NESTING}")
    return top


def begins_statement(first: Token, second: Token) -> bool:
    """Whether two tokens can only be the start of a declaration or of a scenario's line."""
    is_keyword = first.text in STATEMENT_WORDS or first.text in SCENARIO_WORDS
    return is_keyword and second.type in ("NAME", "STRING", "OPEN")


def takes_clauses(tokens: list[Token]) -> bool:
    """Whether a statement that starts with these tokens declares a net, a goal or the like."""
    is_keyword = tokens[0].text in ("net", "goal", "event", "candidate")
    return is_keyword and len(tokens) > 1 and tokens[1].type == "NAME"


def _goes_on(line: Line, around: list[Token], depth: int) -> bool:
    """Whether a line's first token continues the statement, given it and its two neighbours.

    Where going on could only be a syntax error, as after a bracket left open, the answer is no,
    so that a broken statement does not swallow the next.
    """
    last, first, second = around[0], around[1], around[-1]
    goes_further = second is not first and second.span.line == first.span.line
    has_operand = goes_further and second.type in _OPERAND_STARTS
    if first.text in FREE_CLAUSE_WORDS and has_operand and takes_clauses(line.tokens):
        return True
    if second.span.line == first.span.line and (
        begins_statement(first, second)
        or (first.type == "CLAUSE" and second.type in ("COLON", "COMMA", "OPEN"))
        or (first.text == "start" and second.type in ("ARROW", "ACTION") and depth <= 0)
    ):
        return False
    if first.text == "from" and second.type == "STRING":
        return True
    if last.type in OPERAND_ENDS and first.type == "NAME":
        return False
    return depth > 0 or last.type in _JOINERS or first.type in _JOINERS


def _comment_above(line: int, comments: dict[int, str]) -> str:
    first = line
    while first - 1 in comments:
        first -= 1
    return "\n".join(comments[above].lstrip("#").strip() for above in range(first, line))
