"""The linter's findings, as an editor shows them."""

import os

from lsprotocol import types

from gndsl.lsp.documents import Document
from gndsl.lsp.navigation import imports
from gndsl_compiler.diagnostics import Diagnostic, Span
from gndsl_compiler.lint import lint_checked

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


def findings(document: Document) -> list[types.Diagnostic]:
    found = lint_checked(document.checked)
    foreign = any(one.file != document.file for one in found)
    routes = _routes(document) if foreign else {}
    return [_convert(document, one, routes) for one in found]


def _convert(document: Document, found: Diagnostic, routes: dict[str, Span]) -> types.Diagnostic:
    """A finding in an imported file is shown on the import, with a link to its own place."""
    span, message, related = found.span, found.with_help, None
    if found.file != document.file:
        related = [types.DiagnosticRelatedInformation(document.location(span), found.message)]
        message = f"{found.file}:{found.line}: {message}"
        span = routes.get(os.path.realpath(found.file), Span(document.file))
    return types.Diagnostic(
        range=document.range(span),
        message=message,
        severity=_SEVERITIES[found.severity],
        code=found.code,
        source="gndsl",
        related_information=related,
    )


def _routes(document: Document) -> dict[str, Span]:
    """For each imported file's real path, the import in this document that leads to it."""
    routes: dict[str, Span] = {}
    waiting = list(imports(document.text, document.file))
    for span, file in waiting:
        if "\0" not in file and (real := os.path.realpath(file)) not in routes:
            routes[real] = span
            text = document.checked.sources.get(file, "")
            waiting += [(span, inner) for _, inner in imports(text, file)]
    return routes
