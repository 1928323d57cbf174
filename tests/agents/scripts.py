"""Learners outside the training loop."""

import numpy as np

import gndsl
from gndsl.agents.fitting import as_played, fit
from gndsl.agents.q import torch_setup
from gndsl.agents.registry import AGENTS
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episodes
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import World


def prepare(spec, env, agent, seed=0, **settings):
    kind, source = AGENTS[agent], Source(env)
    plan = gndsl.compile(gndsl.loads(spec), kind.target)
    found = survey(source, plan)
    settings = fit(gndsl.Settings(**{"replay_megabytes": 2, **settings}), Task(plan, found), source)
    task = Task(plan, as_played(found, settings))
    return kind.learner(task, settings, task.interface.lanes, seed), source


def play(learner, source, steps):
    task = learner.task
    world = World(source, task.plan.space, task.interface)
    runner = Episodes(world, task, learner, range(10**6))
    with torch_setup(1):
        for _ in range(steps):
            runner.step()
    return runner


def scripted(spec, env, agent, actions, **settings):
    """A learner that has taken these actions in one lane, and has not learned."""
    settings = {"lanes": 1, "table": False, "warm_up": 10**6, "hidden": 8, **settings}
    learner, source = prepare(spec, env, agent, **settings)
    script = iter(actions)
    learner._choose = lambda *_: np.array([next(script)])
    play(learner, source, len(actions))
    return learner
