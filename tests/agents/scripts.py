"""Learners outside the training loop."""

from types import SimpleNamespace

import numpy as np

import gndsl
from gndsl.agents.assembly import Assembly
from gndsl.agents.base import WRAPPED, Trust
from gndsl.agents.hierarchical import SelectorTrainer
from gndsl.agents.kinds import AGENTS
from gndsl.agents.recipes import choose_recipe
from gndsl.agents.values.device import torch_setup
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episodes
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import World

ONE_BEHAVIOUR = SimpleNamespace(
    weights=dict, contenders=lambda: {WRAPPED: Trust.NONE}, review=lambda *_: None
)
"""All that validation asks of a learner, with no contest to hold."""


def prepare(spec, env, agent, seed=0, **settings):
    source, plan = Source(env), gndsl.compile(gndsl.loads(spec), AGENTS[agent].target)
    found, settings = survey(source, plan), gndsl.Settings(**{"replay_megabytes": 2, **settings})
    recipe = choose_recipe(agent, settings, Task(plan, found))
    task = Task(plan, recipe.as_played(found))
    learner = Assembly(recipe, task, task.interface.lanes, seed).learner()
    learner.recipe = recipe
    return learner, source


def play(learner, source, steps):
    task = learner.task
    world = World(source, task.plan.space, task.interface)
    runner = Episodes(world, task, learner, range(10**6))
    with torch_setup(1):
        for _ in range(steps):
            runner.step()
    return runner


def follow(learner, actions):
    script = iter(actions)
    learner._random.choose = lambda *_: np.array([next(script)])


def scripted(spec, env, agent, actions, **settings):
    """A learner that has taken these actions in one lane, and has not learned."""
    settings = {"lanes": 1, "table": False, "warm_up": 10**6, "hidden": 8, **settings}
    learner, source = prepare(spec, env, agent, **settings)
    follow(learner, actions)
    play(learner, source, len(actions))
    return learner


def policy(learner):
    return learner.actor.policy


def trainer(learner, kind):
    return next(one for one in learner.trainers if isinstance(one, kind))


def stored_options(learner, n):
    """Transitions for the selector."""
    selecting = trainer(learner, SelectorTrainer)
    return selecting.transitions(*selecting.log.draw(learner.experience.rng, n))
