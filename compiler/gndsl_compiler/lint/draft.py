"""Builds what it can of a spec with errors, so that its other errors show in the same run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Abandoned, Diagnostic, Problem, Report, Span
from gndsl_compiler.model import Checked, GoalNet
from gndsl_compiler.model.build import NetBuilder
from gndsl_compiler.model.files import Files
from gndsl_compiler.model.names import Symbols
from gndsl_compiler.plan import Place, Variant
from gndsl_compiler.syntax import tree

# A syntax error in one of these leaves every goal and flow as it was meant.
_APART_FROM_FLOWS = ("let", "env", "space", "rewards", "test", "candidate")


class Draft(NamedTuple):
    """A goal whose `when` has an error waits for a free flag, and a guard with one is left out."""

    net: GoalNet
    flows_are_whole: bool


def draft(checked: Checked) -> Draft | None:
    # Past a limit, a draft would only do the same work again, and stop at the same place.
    if not checked.sources or any(one.code == Problem.LIMIT.code for one in checked.diagnostics):
        return None
    report = Report(limits.ERRORS)
    try:
        module = Files(report, checked.sources).load(next(iter(checked.sources)))
        net = NetBuilder(module, report, Symbols(report)).build() if module else None
    except Abandoned:
        return None
    if module is None or net is None:
        return None
    errors = checked.diagnostics
    whole = not any(way.index < 0 for place in net.flow.places for way in place.ways)
    whole &= all(_spares_flows(error, net) for error in errors)
    for statement in _statements(module.statements):
        if isinstance(statement, tree.Broken):
            whole &= statement.keyword.text in _APART_FROM_FLOWS
        elif isinstance(statement, tree.FlowDecl):
            whole &= not any(_holds(statement.flow.span, error) for error in errors)
    whole &= not any(_holds(span, error) for span in net.spans.gates for error in errors)
    plan = Variant.of(net)
    goals = tuple(
        replace(goal, when=plan.free_predicate()) if net.predicates[goal.when].value == 0 else goal
        for goal in net.goals
    )
    flow = net.flow
    if not whole:
        flow = replace(flow, places=tuple(Place(place.scope, ()) for place in flow.places))
        flow = replace(flow, gates=())
    net = replace(net, space=plan.space, predicates=plan.predicates, goals=goals, flow=flow)
    return Draft(replace(net, scenarios=()), whole)


def _spares_flows(error: Diagnostic, net: GoalNet) -> bool:
    local = (Problem.SYNTAX, Problem.UNKNOWN_NAME, Problem.TYPE, Problem.LET_CYCLE)
    return error.file == next(iter(net.sources)) and error.code in [one.code for one in local]


def _statements(statements: Iterable[tree.Statement]) -> Iterator[tree.Statement]:
    for statement in statements:
        yield statement
        if isinstance(statement, tree.GoalDecl):
            yield from _statements(statement.body or ())


def _holds(span: Span, error: Diagnostic) -> bool:
    return span.line <= error.line <= span.end_line
