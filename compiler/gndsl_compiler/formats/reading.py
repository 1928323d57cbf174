"""What the readers with a grammar share. Their errors mark a place, as a spec's do."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from lark import Lark, Token, Transformer, Tree, UnexpectedCharacters
from lark.exceptions import VisitError

from gndsl_compiler.diagnostics import Diagnostic, Span
from gndsl_compiler.formats import FormatError
from gndsl_compiler.semantics.symbolic_logic import TooLarge

_Result = TypeVar("_Result")


class MarkedError(FormatError):
    """Its text already names the file, line and column."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.render(), diagnostic.line)
        self.diagnostic = diagnostic


@dataclass(frozen=True)
class Source:
    """A text, where it came from, and the name of its format."""

    text: str
    file: str
    format: str

    def error(self, at: Token, message: str, suggestion: str | None = None) -> MarkedError:
        line, column = at.line or 1, at.column or 1
        span = Span(self.file, line, column, at.end_line or line, at.end_column or column)
        return MarkedError(Diagnostic.at(span, self.text, self.format, message, suggestion))

    def parser(self, most_characters: int) -> Lark:
        """The parser of the format, whose grammar is `ltl/ltl.lark` or the like."""
        if len(self.text) > most_characters:
            raise TooLarge(f"it has more than the limit of {most_characters:,} characters")
        return _lark(self.format.lower())

    @property
    def end(self) -> Token:
        """An empty token just past the last word."""
        lines = self.text.rstrip().split("\n")
        return Token("$END", "", len(self.text), line=len(lines), column=len(lines[-1]) + 1)


@cache
def _lark(name: str) -> Lark:
    return Lark.open(f"{name}/{name}.lark", rel_to=__file__, parser="lalr", lexer="basic")


def stray(error: UnexpectedCharacters) -> Token:
    """The character at which no token begins."""
    return Token("STRAY", error.char, line=error.line, column=error.column)


def shown(token: str) -> str:
    return f"`{token[:40]}{'...' * (len(token) > 40)}`"


def unquoted(token: str) -> str:
    """The text in double quotes, where a backslash protects the character after it."""
    return re.sub(r"(?s)\\(.)", r"\1", token[1:-1])


def transformed(transformer: Transformer[Token, _Result], tree: Tree[Token]) -> _Result:
    """Lark wraps what a transformer raises, which would hide a refusal."""
    try:
        return transformer.transform(tree)
    except VisitError as error:
        raise error.orig_exc from None
