"""Clauses that no values of the features can make true."""

from collections.abc import Iterator
from itertools import combinations

from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.plan import Expr, features_read
from gndsl_compiler.semantics.symbolic_restate import restated


def check(subject: Subject) -> Iterator[Finding]:
    net = subject.net
    for (owner, word), predicate in subject.predicates.impossible.items():
        message = f"the `{word}` of {subject.owner(owner)} can never hold"
        hint = _hint(subject, net.predicates[predicate])
        yield Finding(net.spans.clauses[owner, word], message, hint)
    for one, when, span in zip(
        net.candidates, subject.candidates, net.spans.candidates, strict=True
    ):
        if subject.logic.possible([(when, True)]) == "impossible":
            message = f"the `when` of `{one.name}` can never hold"
            yield Finding(span, message, _hint(subject, one.when))


def _hint(subject: Subject, written: Expr) -> str:
    """The cause, where the predicate looks possible on paper."""
    names = features_read(written)
    read = [feature for feature in subject.net.space if feature.name in names]
    twins = next(((a, b) for a, b in combinations(read, 2) if a.fact == b.fact), None)
    if twins or restated(written) is not written:
        logic = Logic(subject.net, [written, restated(written)])
        if twins and logic.possible([(restated(written), True)]) == "possible":
            return f"`{twins[0].name}` and `{twins[1].name}` read one fact, so they never differ"
        if logic.possible([(written, True)]) == "possible":
            return "floats round, so no whole number meets this; compare the number itself"
    return "check its comparisons, and whether an `and` should be an `or`"


RULE = Rule("GN107", "impossible-predicate", "error", "A predicate can never hold.", check)
