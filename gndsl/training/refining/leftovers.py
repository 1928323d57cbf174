"""Removes the features and `let`s that only dropped candidates read. No comment is lost."""

from collections.abc import Collection, Iterator

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Report, Span
from gndsl_compiler.lint.rules.unused import unused_names
from gndsl_compiler.model import GoalNet
from gndsl_compiler.model.load import Checked, check_text
from gndsl_compiler.syntax.formatter import format_text
from gndsl_compiler.syntax.lines import BRACKETS, Line, split_lines, tokenize
from gndsl_compiler.syntax.tree import Token

DROPPED = "# Dropped: a declaration that only dropped candidates read."


def without_leftovers(net: GoalNet, text: str) -> str:
    """`text` is the net's root file with fewer candidates. What was unused before stays."""
    file, original = next(iter(net.sources.items()))
    idle = set(_unused(check_text(original, file, net.sources), file).values())
    checked = check_text(text, file, net.sources)
    # Removing a `let` can leave what it read unused in turn.
    while spans := [span for span, name in _unused(checked, file).items() if name not in idle]:
        shorter = format_text(_remove(text, file, spans), file)
        checked = check_text(shorter, file, net.sources)
        if checked.net is None or shorter == text:
            break
        text = shorter
    return text


def _unused(checked: Checked, file: str) -> dict[Span, str]:
    found = {finding.span for finding in unused_names(checked.symbols, file, ("feature", "let"))}
    return {symbol.span: symbol.name for symbol in checked.symbols if symbol.span in found}


def _remove(text: str, file: str, names: Collection[Span]) -> str:
    report = Report(limits.ERRORS)
    rows: list[str | None] = list(text.split("\n"))
    edits = list(_edits(split_lines(tokenize(text, file, report), report), set(names)))
    # Backwards, so that no edit moves a token that another has yet to find.
    for line, words in reversed(edits):
        for token in reversed(line.tokens):
            _, number, start, _, end = token.span
            row, new = rows[number - 1] or "", words if token is line.tokens[0] else ""
            row = row[: start - 1] + new + row[end - 1 :]
            rows[number - 1] = row if row.strip() else None
        first, last = line.tokens[0].span.line - 1, line.tokens[-1].span.line - 1
        rest = [row.strip() for row in rows[first : last + 1] if row]
        if (line.doc or rest) and all(row.startswith("#") for row in rest):
            # The blank line keeps a comment from becoming the next declaration's documentation.
            rows[last] = "\n".join([*filter(None, [rows[last]]), DROPPED, ""])
    return "\n".join(row for row in rows if row is not None)


def _edits(statements: list[Line], names: set[Span]) -> Iterator[tuple[Line, str]]:
    """Each statement that declares one of `names`, with what is left of it."""
    for statement in statements:
        keyword = statement.tokens[0].text
        if keyword == "let" and statement.tokens[1].span in names:
            yield statement, ""
        elif keyword == "space":
            for line in statement.block or ():
                if any(token.span in names for token in line.tokens):
                    yield line, ", ".join(_declarations(line.tokens, names))


def _declarations(tokens: list[Token], without: set[Span]) -> Iterator[str]:
    """Of `a, b: point, c: bool`, each group that still has a name."""
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += BRACKETS.get(token.type, 0)
        if token.type == "COMMA" and not depth:
            items.append([])
        else:
            items[-1].append(token)
    kept: list[str] = []
    for name, *kind in filter(None, items):
        kept += [] if name.span in without else [name.text]
        if kind and kept:
            yield " ".join([", ".join(kept), *(token.text for token in kind)])
            kept = []
