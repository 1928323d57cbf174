"""Picks what builds the agent of a recipe."""

from collections.abc import Callable

from gndsl.agents.actor import Actor
from gndsl.agents.assembly import Assembly
from gndsl.agents.base import Learner
from gndsl.agents.learner import ValueLearner
from gndsl.agents.recipes import Recipe
from gndsl.agents.skills.assembly import SkillsAssembly
from gndsl.agents.skills.borrowing import Borrowing, BorrowingAssembly
from gndsl.agents.skills.doubts import planning_doubts
from gndsl.agents.skills.policies import PlanningPolicy, Practice
from gndsl.mdp.product import Bools, Ints, Step
from gndsl.mdp.task import Task
from gndsl.mdp.translation import Translated


def builder(recipe: Recipe, task: Task, lanes: int, seed: int = 0) -> Assembly | SkillsAssembly:
    if recipe.kind.plans:
        return SkillsAssembly(recipe, task, lanes, seed)
    if isinstance(task, Translated):
        return BorrowingAssembly(recipe, task, lanes)
    return Assembly(recipe, task, lanes, seed)


def doubts(actor: Actor) -> list[str]:
    """What a user should know before a trained agent sets out on a net that is new to it."""
    if isinstance(actor.policy, PlanningPolicy):
        return planning_doubts(actor.policy)
    return actor.policy.doubts if isinstance(actor.policy, Borrowing) else []


def spent_test(learner: Learner) -> Callable[[Ints, Step], Bools] | None:
    """Says which episodes have nothing more to teach, for a learner that pursues no net."""
    policy = learner.actor.policy if isinstance(learner, ValueLearner) else None
    return policy.spent if isinstance(policy, Practice) else None
