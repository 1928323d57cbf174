"""When two sums of rewards count as the same."""

from gndsl_compiler.plan import Plan

SIGNIFICANT_DIGITS = 12


class Rounding:
    """Hides the error of adding floats, so that 0.1 + 0.2 pays what 0.3 does."""

    def __init__(self, *plans: Plan) -> None:
        declared = [
            reward
            for plan in plans
            for reward in (
                *(part.reward for part in plan.goals),
                *(part.reward for part in plan.flow.scopes),
                *(part.step.value for part in plan.goals if part.step),
                *(part.step.value for part in plan.flow.scopes if part.step),
                *(plan.rewards.end, plan.rewards.fail, plan.rewards.step.value),
            )
        ]
        # Rewards that cancel leave a remainder far below any that was declared.
        smallest = min((abs(reward) for reward in declared if reward), default=0.0)
        self._noise = smallest / 10**SIGNIFICANT_DIGITS

    def __call__(self, reward: float) -> float:
        return float(f"{reward:.{SIGNIFICANT_DIGITS}g}") if abs(reward) > self._noise else 0.0
