"""Alternatives that hold only on steps on which an earlier one takes the path."""

from collections.abc import Iterator

from gndsl_compiler.lint.subject import Finding, Rule, Subject


def pre_emptors(subject: Subject, place: int, goal: int) -> list[int]:
    """Earlier alternatives, of which one holds whenever the goal could be achieved."""
    net, shape, plan = subject.plan, subject.shape, subject.predicates.mended
    if plan.goals[goal].when != net.goals[goal].when:
        return []
    own = [(net.predicates[net.goals[goal].when], True)]
    own += [(net.predicates[guard], False) for guard in shape.guards(goal)[0]]
    rivals = shape.rivals(place, goal)
    for group in [*([rival] for rival in rivals), rivals] if rivals else []:
        others = [(net.predicates[net.goals[rival].when], False) for rival in group]
        if subject.logic.possible([*own, *others]) == "impossible":
            return group
    return []


def check(subject: Subject) -> Iterator[Finding]:
    behaviour = subject.behaviour
    offers = [(goal, behaviour.first_offered.get(goal)) for goal in behaviour.unachieved]
    offers += [(arc.goal, behaviour.offered[arc]) for arc in behaviour.untaken]
    for goal, offer in offers:
        if offer and (earlier := pre_emptors(subject, offer[0], goal)):
            message = (
                f"{subject.name(goal)} is always pre-empted: whenever it holds, so does "
                f"{subject.names(earlier, 'or')}, which is declared first{subject.shown(offer[1])}"
            )
            hint = "declare the narrower goal first, or make the two predicates differ"
            yield Finding(subject.net.spans.goals[goal], message, hint)


RULE = Rule(
    "GN202", "pre-empted", "warning", "An earlier alternative always takes the path first.", check
)
