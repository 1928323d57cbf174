"""`gndsl train`'s learner and settings, for races that check the policy more often than it does."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import gndsl
from gndsl.agents.assembly import Assembly
from gndsl.agents.recipes import choose_recipe
from gndsl.agents.values.device import torch_setup
from gndsl.mdp.task import Task
from gndsl.training.episodes import PATIENCE, Episodes
from gndsl.training.evaluation import Evaluation, evaluate
from gndsl.training.seeds import training_seeds
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import World


@contextmanager
def learning(
    plan, agent: str, settings: dict, seed: int, source: Source, judged_in: Source | None = None
) -> Iterator[tuple[Episodes, Callable[[], Evaluation]]]:
    """The training to step, and a function that plays one episode with its present weights."""
    found = survey(source, plan)
    recipe = choose_recipe(agent, gndsl.Settings(**settings), Task(plan, found))
    task = Task(plan, recipe.as_played(found))
    with (
        torch_setup(1),
        closing(World(source, plan.space, task.interface)) as world,
        closing(World(judged_in or source, plan.space, task.interface)) as judge,
    ):
        learner = Assembly(recipe, task, world.size, seed).learner()
        policy = Assembly(recipe, task, judge.size).actor()

        def look() -> Evaluation:
            policy.load_weights(learner.weights())
            return evaluate(judge, task, policy, [0])

        patience = PATIENCE * ("giving_up" in recipe.parts)
        yield Episodes(world, task, learner, training_seeds(seed), patience), look
