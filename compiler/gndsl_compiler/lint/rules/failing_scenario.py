"""Runs the `test` blocks."""

from collections.abc import Iterator

from gndsl_compiler.diagnostics import Problem
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.model.scenarios import run_scenario


def check(subject: Subject) -> Iterator[Finding]:
    for scenario in subject.net.scenarios:
        if found := run_scenario(subject.net, scenario):
            yield Finding(found.span, found.message, found.suggestion)


RULE = Rule(Problem.SCENARIO.code, Problem.SCENARIO.label, "error", Problem.SCENARIO.summary, check)
