"""Loops that an episode can enter, but never leave for `end`."""

from collections.abc import Iterator

from gndsl_compiler.lint.analysis.loops import endless_loops, leading_to
from gndsl_compiler.lint.rules.pre_empted import pre_emptors
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.semantics.rule import SUCCESS


def check(subject: Subject) -> Iterator[Finding]:
    behaviour = subject.behaviour
    record, shape = behaviour.record, behaviour.record.shape
    if shape.end not in shape.connected or not shape.has_loop or behaviour.endless:
        return
    trapped = record.hopeless()
    if record.exact:
        # A way out that another finding blocks still counts as one.
        blocked = {arc.goal for arc in behaviour.untaken if pre_emptors(subject, *arc)}
        blocked.update(behaviour.unachieved)
        ways_out = [state for state in record.reached if blocked & shape.choices(state).keys()]
        ways_out += [move.state for move in record.faulty()]
        ways_out += [state for state, _ in record.deadlocks()]
        trapped |= record.reached.keys() - leading_to(record, [SUCCESS, *ways_out])
    for loop in endless_loops(record, trapped):
        message = f"`end` cannot be reached from the loop {subject.sequence(loop.goals)}"
        message += subject.shown(loop.way_in.then(tuple(loop.goals)))
        yield Finding(subject.net.spans.goals[loop.goals[0]], message, "add an arc out of the loop")


RULE = Rule("GN201", "endless-loop", "warning", "`end` cannot be reached from a loop.", check)
