"""Writes diagnostics for people, for scripts, for GitHub Actions and for code scanning."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from gndsl_compiler.diagnostics import Diagnostic
from gndsl_compiler.lint.rules import RULES
from gndsl_compiler.lint.subject import Rule
from gndsl_compiler.resources import bundled

_JSON_FIELDS = ("file", "line", "column", "code", "severity", "message")
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_MESSAGE = str.maketrans(_IN_MESSAGE)
_PROPERTY = str.maketrans(_IN_MESSAGE | {":": "%3A", ",": "%2C"})


def as_text(diagnostics: Sequence[Diagnostic]) -> str:
    return "".join(f"{one.render()}\n\n" for one in diagnostics)


def as_json(diagnostics: Sequence[Diagnostic]) -> str:
    rows = [{field: getattr(one, field) for field in _JSON_FIELDS} for one in diagnostics]
    return json.dumps(rows, indent=2) + "\n"


def as_github(diagnostics: Sequence[Diagnostic]) -> str:
    lines = []
    for one in diagnostics:
        place: dict[str, object] = {"file": _relative(one.file).as_posix(), "line": one.line}
        # GitHub takes columns only for an annotation within one line.
        if one.end_line == one.line:
            place |= {"col": one.column, "endColumn": one.end_column}
        place |= {"endLine": one.end_line, "title": f"{one.code} {RULES[one.code].label}"}
        fields = ",".join(
            f"{key}={str(value).translate(_PROPERTY)}" for key, value in place.items()
        )
        level = "notice" if one.severity == "note" else one.severity
        lines.append(f"::{level} {fields}::{one.with_help.translate(_MESSAGE)}\n")
    return "".join(lines)


def as_sarif(diagnostics: Sequence[Diagnostic]) -> str:
    rules = [_sarif_rule(rule) for rule in RULES.values()]
    run = {
        "tool": {"driver": {"name": "gndsl", "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(one) for one in diagnostics],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_rule(rule: Rule) -> dict[str, object]:
    """GitHub refuses a rule without `fullDescription` and `help`. Both come from its page."""
    page = (bundled("docs/rules") / f"{rule.code}.md").read_text("utf-8")
    # The page's links lead to other pages of the manual, which the reader of a log lacks.
    page = re.sub(r"\[([^][]*)\]\([^)]*\)", r"\1", page[page.index("## What") :])
    what = " ".join(page.split("\n\n")[1].split())
    return {
        "id": rule.code,
        "name": rule.label,
        "shortDescription": {"text": _sarif_text(rule.summary)},
        "fullDescription": {"text": _sarif_text(what)},
        "help": {
            "text": _sarif_text(re.sub(r"^(## |```.*\n)", "", page, flags=re.MULTILINE)),
            "markdown": _sarif_text(page),
        },
        "defaultConfiguration": {"level": rule.severity},
    }


def _sarif_text(text: str) -> str:
    """SARIF reads `{0}` as a placeholder, and `[text](target)` as a link."""
    return text.replace("{", "{{").replace("}", "}}").replace("](", "\\](")


def _sarif_result(one: Diagnostic) -> dict[str, object]:
    path = _relative(one.file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = {
        "startLine": one.line,
        "startColumn": one.column,
        "endLine": one.end_line,
        "endColumn": one.end_column,
    }
    return {
        "ruleId": one.code,
        "ruleIndex": list(RULES).index(one.code),
        "level": one.severity,
        "message": {"text": _sarif_text(one.with_help)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }


def _relative(file: str) -> Path:
    """From the current folder if it lies inside it, since GitHub matches paths in a repository."""
    path, here = Path(file), Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


FORMATS: dict[str, Callable[[Sequence[Diagnostic]], str]] = {
    "text": as_text,
    "json": as_json,
    "github": as_github,
    "sarif": as_sarif,
}
