"""Fits the settings to a world, and the world's interface to the settings."""

import math
import random
from contextlib import closing
from itertools import islice

from gndsl.agents.settings import MOST_STEPS, Settings
from gndsl.mdp.task import Task
from gndsl.worlds.generators import keeping_generators
from gndsl.worlds.interface import Interface
from gndsl.worlds.registry import Source
from gndsl.worlds.walks import FIRST_SEED, random_episode
from gndsl.worlds.world import Probe
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import STEPS, walk
from gndsl_compiler.targets.automaton import Automaton

MOST_VALUES = 100_000
"""The most observations, times actions, times goals or machine states, that get a table."""
MOST_WAYPOINTS, MOST_WAYPOINT_VALUES = 200, 1_000_000
"""Waypoints slow a table's every step, but a network may never find its way in a large maze."""
_STEPS, _EPISODE = 600, 20
_MOST_READINGS = 4  # different rows of features for one observation, on average


def fit(settings: Settings, task: Task, source: Source) -> Settings:
    """The settings with every choice made that the user left open."""
    arrays = task.interface.arrays.values()
    discrete = all(array.kind == "category" for array in arrays)
    if settings.table and not discrete:
        raise GndslError("settings: `table` needs an observation that is made of discrete spaces.")
    chosen = settings.model_dump(exclude_unset=True)
    if settings.table is None:
        chosen["table"] = discrete and not settings.preset and _has_few_states(task, source)
    settings = Settings(**chosen).suited_to(task.interface, flat=task.plan.target == "qrm")
    if settings.time_limit is None and (settings.reward == "score" or not settings.aids):
        limit = min(task.interface.time_limit or MOST_STEPS, MOST_STEPS)
        settings = settings.model_copy(update={"time_limit": limit})
    if settings.reward == "score" and task.plan.continuing:
        raise GndslError(
            f"{task.plan.name} has no `end`, so it has no score to learn from. "
            'Add the setting `reward = "net"`.'
        )
    return settings


def as_played(interface: Interface, settings: Settings) -> Interface:
    """The interface that an agent with these settings gets."""
    offers = tuple(always or not settings.aids for always in interface.always_offered)
    lanes = settings.lanes or interface.lanes
    return interface.model_copy(update={"always_offered": offers, "lanes": lanes})


def _has_few_states(task: Task, source: Source) -> bool:
    plan, interface = task.plan, task.interface
    observations = math.prod(a.size ** math.prod(a.shape) for a in interface.arrays.values())
    values, own = observations * len(interface.actions), task.options.wait + 1
    stages = len(plan.states) if isinstance(plan, Automaton) else own
    waypoints = len(task.options) - own
    if values * stages > MOST_VALUES:
        return False
    if waypoints > MOST_WAYPOINTS or values * waypoints > MOST_WAYPOINT_VALUES:
        return False
    if any(STEPS in walk(read) for read in (*plan.predicates, plan.rewards.step)):
        return False
    if interface.costs.slow or interface.isolated:
        return True
    # The features are part of a table's key, and may say far more than the observation does.
    rng, seen = random.Random(0), set()
    with keeping_generators(), closing(source.make()) as adapter:
        probe = Probe(adapter, plan.space)
        for seed in range(FIRST_SEED, FIRST_SEED + _STEPS, _EPISODE):
            for moved in islice(random_episode(probe, probe.reset(seed), rng), _EPISODE):
                seen.add((moved.after[0], str(moved.after[1])))
    return len(seen) <= _MOST_READINGS * len({observation for observation, _ in seen})
