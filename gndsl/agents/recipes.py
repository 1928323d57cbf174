"""The one place that turns an agent's name, the settings and a world into a list of parts."""

import math
import random
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from gndsl.agents import defaults
from gndsl.agents.features.scene import AgentFrame
from gndsl.agents.parts import AIDS, Part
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


class AgentKind(NamedTuple):
    target: str
    """What the spec is compiled to. The agent learns from nothing else in it."""
    augmented: bool = True
    """Whether it sees the goal space, beyond the positions in it."""
    filtered: bool = False
    """Whether a critic filters its candidates."""


AGENTS = {
    "gnet": AgentKind("gnet"),
    "gnet-no-ga": AgentKind("gnet", augmented=False),
    "daqn": AgentKind("daqn", augmented=False),
    "qrm": AgentKind("qrm", augmented=False),
    "haigo": AgentKind("haigo", filtered=True),
    "hdqn": AgentKind("haigo"),
}


class Recipe(NamedTuple):
    """All that it takes to build an agent for a task, in the same way every time."""

    kind: AgentKind
    settings: Settings
    parts: tuple[Part, ...]

    def shape(self) -> dict[str, object]:
        """The settings on which two controllers must agree, for one to start from the other."""
        if "table" in self.parts:
            return {"table": True}
        sizes = self.settings.model_dump(include={"hidden", "view", "network"})
        shaping = [part in self.parts for part in ("own_frame", "chances", "duelling")]
        return {"table": False, "aids": all(shaping) if len(set(shaping)) == 1 else shaping} | sizes

    def as_played(self, interface: Interface) -> Interface:
        """The interface that this agent gets."""
        offers = "action_offers" in self.parts
        always = tuple(one or not offers for one in interface.always_offered)
        lanes = self.settings.lanes or interface.lanes
        return interface.model_copy(update={"always_offered": always, "lanes": lanes})


def find_agent(name: str) -> AgentKind:
    if name not in AGENTS:
        raise GndslError(f"There is no agent `{name}`. The agents are: {', '.join(AGENTS)}.")
    return AGENTS[name]


def choose_recipe(agent: str, given: Settings, task: Task, source: Source) -> Recipe:
    """Makes every choice that the user left open."""
    discrete = all(array.kind == "category" for array in task.interface.arrays.values())
    if given.table and not discrete:
        raise GndslError("settings: `table` needs an observation that is made of discrete spaces.")
    chosen = given.model_dump(exclude_unset=True)
    if given.table is None:
        chosen["table"] = discrete and not given.preset and _has_few_states(task, source)
    settings = Settings(**(_defaults(Settings(**chosen), task) | chosen))
    parts = _parts(settings, task)
    timed = settings.reward == "score" or "choosing_again" not in parts
    if settings.time_limit is None and timed:
        limit = min(task.interface.time_limit or MOST_STEPS, MOST_STEPS)
        settings = settings.model_copy(update={"time_limit": limit})
    if settings.reward == "score" and task.plan.continuing:
        raise GndslError(
            f"{task.plan.name} has no `end`, so it has no score to learn from. "
            'Add the setting `reward = "net"`.'
        )
    return Recipe(find_agent(agent), settings, parts)


def _defaults(settings: Settings, task: Task) -> dict[str, Any]:
    arrays = task.interface.arrays.values()
    images = [array.shape for array in arrays if array.kind == "image"]
    if settings.preset == "paper":
        depth = any(shape[2:] == (4,) for shape in images)
        found = defaults.PAPER | (defaults.PAPER_IMAGES if images else {})
        return found | (defaults.PAPER_DEPTH_IMAGES if depth else {})
    found = dict(defaults.FOR_FLAT_AGENTS) if task.plan.target == "qrm" else {}
    if settings.table:
        found |= defaults.FOR_TABLES
        found["lanes"] = min(found["lanes"], task.interface.lanes)
    elif images:
        found |= defaults.FOR_IMAGES
    elif not AgentFrame(task).pose:
        found |= defaults.WITHOUT_POSE
    return found


def _parts(settings: Settings, task: Task) -> tuple[Part, ...]:
    aids: set[Part] = set(AIDS) if settings.aids else set()
    aids -= {"action_gap", "sprint", "revisit_penalty"}
    aids |= {a for a in ("action_gap", "sprint", "revisit_penalty") if getattr(settings, a)}
    if settings.table:
        aids.add("every_next_goal")
    return ("table" if settings.table else "network", *(aid for aid in AIDS if aid in aids))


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
