"""Why a planner may not carry out its net, as far as can be told before it acts."""

from gndsl.agents.skills.policies import PlanningPolicy
from gndsl.mdp.literals import members, union
from gndsl_compiler.plan import show

MOST_NAMES = 6


def planning_doubts(policy: PlanningPolicy) -> list[str]:
    reading, effects, plan = policy.reading, policy.skills.effects, policy.task.plan
    names, found = policy.skills.vocabulary.names, []
    wanted = union(reading.wants[goal.when] for goal in plan.goals if not goal.event)
    if unseen := wanted & ~effects.held:
        found.append(
            f"Training never saw {_listed([names[one] for one in members(unseen)])} hold, so "
            f"{plan.name} has no skill for that."
        )
    if reading.rule.amounts or plan.rewards.step.value is None:
        found.append(
            f"The planner leaves out the rewards of {plan.name} that are not constants, though "
            "they are counted in the return."
        )
    start, planner = reading.rule.start, policy.planner
    # With a clock, what cannot be done now may be done later.
    if not (
        reading.clocks
        or plan.continuing
        or any(planner.can_pay(start, s) for s in effects.starts[:4])
    ):
        seen = [*effects.starts, *policy.skills.arrivals.distinct()]
        tests = {
            goal.when: show(plan.predicates[goal.when]) for goal in plan.goals if not goal.event
        }
        never = [
            text
            for when, text in tests.items()
            if not any(reading.true[when].holds(~0, label) for label in seen)
        ]
        found.append(
            f"The planner knows no way to finish {plan.name} from what training saw."
            + f" It has no record of {_listed(never)}." * bool(never)
        )
    return found


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES} more" * (len(names) > MOST_NAMES)
    return ", ".join(f"`{name}`" for name in names[:MOST_NAMES]) + more
