"""The linter. Nothing here raises on a bad spec: every problem is a diagnostic."""

import os
from collections.abc import Iterable, Iterator, Mapping

from gndsl_compiler.collector import collection_paused
from gndsl_compiler.diagnostics import Diagnostic
from gndsl_compiler.lint.draft import draft
from gndsl_compiler.lint.rules import RULES, impossible_predicate, self_closing, unused
from gndsl_compiler.lint.silencing import Silencer
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.model import Checked, check_file, check_text

__all__ = ["RULES", "lint_checked", "lint_file", "lint_text"]


def lint_file(path: str | os.PathLike[str]) -> list[Diagnostic]:
    return lint_checked(check_file(path))


def lint_text(
    text: str, file: str = "<string>", overlay: Mapping[str, str] | None = None
) -> list[Diagnostic]:
    """Imports and pyproject.toml are found relative to `file`."""
    return lint_checked(check_text(text, file, overlay))


def lint_checked(checked: Checked, more: Iterable[Diagnostic] = ()) -> list[Diagnostic]:
    """The front end's errors, the rules' findings and `more`, in order, less those silenced."""
    file = next(iter(checked.sources), None) or checked.diagnostics[0].file
    silencer = Silencer(file, checked.sources)
    # A template is checked at each use, but reported once.
    found: dict[object, Diagnostic] = {}
    with collection_paused():
        findings = list(_findings(checked, file))
    for rule, (span, message, hint) in findings:
        if (span, rule.code) not in found:
            text = checked.sources[span.file]
            found[span, rule.code] = Diagnostic.at(
                span, text, rule.code, message, hint, rule.severity
            )
    kept = silencer.kept([*checked.diagnostics, *found.values(), *more, *silencer.problems])
    order = {path: index for index, path in enumerate(checked.sources)}
    return sorted(kept, key=lambda one: (order.get(one.file, -1), one.line, one.column, one.code))


def _findings(checked: Checked, file: str) -> Iterator[tuple[Rule, Finding]]:
    net, rules = checked.net, list(RULES.values())
    if checked.diagnostics:
        if (partial := draft(checked)) is None:
            return
        # A warning might only be the result of what the draft leaves out.
        net, rules = partial.net, [rule for rule in rules if rule.severity == "error"]
        if not partial.flows_are_whole:
            rules = [impossible_predicate.RULE, self_closing.RULE]
    elif net is None:
        names = unused.unused_names(checked.symbols, file, ("let", "parameter"))
        yield from ((unused.RULE, finding) for finding in names)
        return
    subject = Subject(net, checked.symbols)
    for rule in rules:
        if rule.check:
            yield from ((rule, finding) for finding in rule.check(subject))
