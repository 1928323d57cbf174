"""The one type that describes a finding in a spec, and the front end's kinds of error."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple

from gndsl_compiler.errors import GndslError

Severity = Literal["error", "warning", "note"]

# A longer source line is cut to a window around the caret.
_SHOWN_COLUMNS = 160


class Problem(Enum):
    """Each kind of front-end error. Codes and labels are stable: users write them in settings."""

    SYNTAX = "GN001", "syntax", "The text does not follow the grammar."
    UNKNOWN_NAME = "GN002", "unknown-name", "A name is used but never declared."
    DUPLICATE_NAME = "GN003", "duplicate-name", "Something is declared twice."
    TYPE = "GN004", "type", "A value has the wrong type for its place."
    IMPORT_CYCLE = "GN005", "import-cycle", "Files import one another."
    TEMPLATE_CYCLE = "GN006", "template-cycle", "A template uses itself."
    LET_CYCLE = "GN007", "let-cycle", "A `let` is defined in terms of itself."
    FLOW_RULE = "GN008", "flow-rule", "A flow breaks a rule of the language."
    DECLARATION = "GN009", "declaration", "A statement or clause is missing or out of place."
    FILE = "GN010", "unreadable-file", "A file is missing or is not UTF-8 text."
    LIMIT = "GN011", "limit", "The spec is larger than a stated limit."
    FEATURE = "GN012", "unreadable-feature", "The environment cannot supply a feature."
    SCENARIO = "GN013", "failing-scenario", "A scenario does not go as it expects."

    def __init__(self, code: str, label: str, summary: str) -> None:
        self.code, self.label, self.summary = code, label, summary


class Span(NamedTuple):
    """A stretch of a file. Lines and columns count characters from 1; the end is exclusive."""

    file: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1

    def to(self, last: "Span") -> "Span":
        return Span(self.file, self.line, self.column, last.end_line, last.end_column)


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    code: str
    severity: Severity
    message: str
    suggestion: str | None = None
    source_line: str = ""

    @classmethod
    def at(
        cls,
        span: Span,
        text: str,
        code: str,
        message: str,
        suggestion: str | None = None,
        severity: Severity = "error",
    ) -> "Diagnostic":
        """A finding at `span` of the file whose whole content is `text`."""
        lines = text.split("\n", span.line)
        source_line = lines[span.line - 1] if span.line <= len(lines) else ""
        return cls(*span, code, severity, message, suggestion, source_line)

    @property
    def span(self) -> Span:
        return Span(self.file, self.line, self.column, self.end_line, self.end_column)

    @property
    def with_help(self) -> str:
        """The message, and below it any suggestion."""
        return f"{self.message}\nhelp: {self.suggestion}" if self.suggestion else self.message

    def render(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        lines = [f"{place}: {self.severity} {self.code}: {one_line(self.message)}"]
        if self.source_line.strip():
            first = max(0, self.column - _SHOWN_COLUMNS * 3 // 4)
            shown = self.source_line[first : first + _SHOWN_COLUMNS]
            shown = "".join(
                " " if unicodedata.category(letter) == "Cc" else letter for letter in shown
            )
            start = self.column - 1 - first
            stop = self.end_column - 1 - first if self.end_line == self.line else len(shown)
            caret = " " * _width(shown[:start]) + "^" * max(1, _width(shown[start:stop]))
            lines += [f"  {self.line} | {shown}", f"  {' ' * len(str(self.line))} | {caret}"]
        if self.suggestion:
            lines.append(f"  help: {one_line(self.suggestion)}")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.render()


class SpecError(GndslError):
    """A spec cannot be used. `diagnostics` holds every reason."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(diagnostic.render() for diagnostic in self.diagnostics)


class Abandoned(Exception):
    """Raised once a limit has been reported, to stop work that would only grow."""


class Report:
    """Collects one run's errors. A template is checked at each use, but reported once."""

    def __init__(self, most: int) -> None:
        self.sources: dict[str, str] = {}
        self._most = most
        self._found: dict[tuple[Span, Problem], Diagnostic] = {}

    def error(
        self, problem: Problem, span: Span, message: str, suggestion: str | None = None
    ) -> None:
        if (span, problem) in self._found:
            return
        text = self.sources.get(span.file, "")
        self._found[span, problem] = Diagnostic.at(span, text, problem.code, message, suggestion)
        if len(self._found) == self._most:
            raise self.limit(span, f"stopped after {self._most} errors")

    def limit(self, span: Span, message: str) -> Abandoned:
        """Reports a limit, and returns the exception for the caller to raise."""
        self.error(Problem.LIMIT, span, message)
        return Abandoned()

    @property
    def count(self) -> int:
        return len(self._found)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        order = {file: index for index, file in enumerate(self.sources)}
        return sorted(self._found.values(), key=lambda d: (order.get(d.file, 0), d.line, d.column))


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """Suggests the nearest known name. Letter case does not count as distance."""
    folded = {other.casefold(): other for other in known if other != name}
    if name.casefold() in folded:
        return f"did you mean `{folded[name.casefold()]}`? Letter case matters."
    # Comparing is slow, so a huge spec offers only the names that begin most alike.
    pool = list(folded)
    if len(pool) > 200:
        pool = [other for other in pool if other[:2] == name.casefold()[:2]][:200]
    nearest = difflib.get_close_matches(name.casefold()[:100], pool, n=1)
    return f"did you mean `{folded[nearest[0]]}`?" if nearest else None


def one_line(text: str) -> str:
    """With line breaks and control codes as escapes, which no terminal or CI log acts on."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Zl", "Zp") else letter
        for letter in text
    )


def _width(text: str) -> int:
    """Terminal cells, so that the caret lines up under any script."""
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in text
        if unicodedata.category(letter) != "Mn"
    )
