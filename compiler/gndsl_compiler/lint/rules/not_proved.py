"""What neither the solver nor the search could settle within its budget."""

from collections.abc import Iterator

from gndsl_compiler.lint.analysis.pay import FAILING_NEVER_PAYS
from gndsl_compiler.lint.rules import early_failure
from gndsl_compiler.lint.subject import Finding, Rule, Subject

_HINT = "this may well be fine; simpler predicates and self-contained branches are easier to prove"


def check(subject: Subject) -> Iterator[Finding]:
    net = subject.net
    for owner, word in subject.predicates.undecided:
        message = f"not proved: that the `{word}` of {subject.owner(owner)} can hold"
        yield Finding(net.spans.clauses[owner, word], message, _HINT)
    told = {owner for owner, _ in subject.predicates.undecided}
    claims: dict[str, list[int]] = {}
    for goal, claim in subject.behaviour.doubts:
        if claim == FAILING_NEVER_PAYS and any(early_failure.check(subject)):
            continue
        if goal is None:
            yield Finding(net.spans.scopes[0], f"not proved of this net: that {claim}", _HINT)
        elif net.goals[goal].name not in told:
            claims.setdefault(claim, []).append(goal)
    for claim, goals in claims.items():
        message = f"not proved: that {'each of ' * (len(goals) > 1)}{subject.names(goals)} {claim}"
        yield Finding(net.spans.goals[goals[0]], message, _HINT)


RULE = Rule("GN301", "not-proved", "warning", "The linter could not settle a question.", check)
