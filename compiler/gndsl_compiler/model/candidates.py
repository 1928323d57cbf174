"""Expands candidates and their families."""

import math
from collections.abc import Iterator
from itertools import product

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Span
from gndsl_compiler.model import operators
from gndsl_compiler.model.declarations import Block, sort_clauses
from gndsl_compiler.model.expressions import Checker, destination
from gndsl_compiler.model.names import Names, Value
from gndsl_compiler.plan import Candidate, Expr, show
from gndsl_compiler.syntax import tree

_MOST = f"{limits.CANDIDATES:,} candidates"


def expand_candidates(
    block: Block, checker: Checker, agent: Expr | None
) -> Iterator[tuple[Candidate, Span]]:
    """A family's members are called `Cell[1,3]`, and its last variable changes fastest."""
    report, room = checker.report, limits.CANDIDATES
    for decl in block.candidates:
        span = decl.name.span
        clauses = sort_clauses(decl.clauses, "a candidate", ("when", "toward", "prior"), report)
        if "when" not in clauses:
            message = f"`{decl.name.text}` does not say when it is achieved"
            report.error(Problem.DECLARATION, span, message, "add `when ...`")
            continue
        names = Names(block.names)
        variables = [checker.bind(names, one.name, "parameter") for one in decl.ranges or []]
        axes = [_values(one, block.names, checker) for one in decl.ranges or []]
        room -= math.prod(map(len, axes))
        if room < 0:
            raise report.limit(span, f"the spec has more than the limit of {_MOST}")
        for values in product(*axes):
            for variable, value in zip(variables, values, strict=True):
                variable.value = value
            when = checker.predicate(clauses["when"], names)
            toward = prior = None
            if "toward" in clauses:
                toward = checker.checked(clauses["toward"], names, operators.point_or_set)
            if "prior" in clauses:
                prior = checker.constant(clauses["prior"], names)
                if prior is not None and not 0 <= prior <= 1:
                    report.error(Problem.TYPE, clauses["prior"].span, "a prior lies from 0 to 1")
            if when is None:
                break
            suffix = f"[{','.join(show(value.expr) for value in values)}]" if values else ""
            target = destination(toward, when.expr, agent)
            yield Candidate(decl.name.text + suffix, when.expr, target, prior), span


def _values(axis: tree.Range, names: Names, checker: Checker) -> list[Value]:
    """The values of one variable, both ends included."""
    first, last = checker.constant(axis.first, names), checker.constant(axis.last, names)
    stride = checker.constant(axis.stride, names) if axis.stride else 1.0
    if first is None or last is None or stride is None:
        return []
    span = axis.first.span.to((axis.stride or axis.last).span)
    if stride <= 0 or last < first:
        hint = "write the smaller end first, and a step above zero"
        checker.report.error(Problem.TYPE, span, "this range is empty", hint)
        return []
    # The slack keeps the last value of `0..0.3 by 0.1`, which rounding would lose.
    strides = (last - first) / stride + 1e-9
    if strides >= limits.CANDIDATES:
        raise checker.report.limit(span, f"this range makes more than the limit of {_MOST}")
    whole = first.is_integer() and stride.is_integer()
    numbers = [round(first + index * stride, 12) for index in range(int(strides) + 1)]
    return [operators.constant("int" if whole else "float", number) for number in numbers]
