"""Tells a net that only sets deadlines from one in which time itself can help."""

from gndsl_compiler.plan import STEPS, Expr, Goal, Scope, walk
from gndsl_compiler.targets.automaton import Automaton
from gndsl_compiler.targets.gnet import GNetPlan
from gndsl_compiler.targets.haigo import CandidateSpace

_TURNS_TRUE = {"gt": True, "ge": True, "lt": False, "le": False}


def time_may_help(plan: GNetPlan | CandidateSpace | Automaton) -> bool:
    """Whether a later step can achieve a goal, or pass a guard, that an earlier one cannot."""
    if isinstance(plan, Automaton):  # it does not say which predicates were the scopes' guards
        return any(STEPS in walk(predicate) for predicate in plan.predicates)
    guarded: tuple[Goal | Scope, ...] = (*plan.goals, *plan.flow.scopes)
    wanted = {(goal.when, True) for goal in plan.goals}
    wanted |= {(one.keep, True) for one in guarded if one.keep is not None}
    wanted |= {(one.avoid, False) for one in guarded if one.avoid is not None}
    return any(_may_become(plan.predicates[index], value) for index, value in wanted)


def _may_become(test: Expr, value: bool) -> bool:
    """Whether the passing of steps alone may give it this value."""
    if test.op in ("not", "and", "or"):
        return any(_may_become(arg, value != (test.op == "not")) for arg in test.args)
    if test.op in _TURNS_TRUE and STEPS in test.args:
        steps_first = test.args[0] == STEPS
        if STEPS not in walk(test.args[steps_first]):
            return (_TURNS_TRUE[test.op] == steps_first) == value
    return STEPS in walk(test)
