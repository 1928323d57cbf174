"""The one place that turns an agent's name, the settings and a world into a list of parts."""

import math
from typing import Any, NamedTuple

from gndsl.agents import defaults
from gndsl.agents.features.margins import thresholds
from gndsl.agents.features.scene import AgentFrame
from gndsl.agents.kinds import AgentKind, find_agent
from gndsl.agents.parts import AIDS, Aid, Part
from gndsl.agents.settings import MOST_STEPS, Settings
from gndsl.mdp.task import Task
from gndsl.worlds.interface import Array, Interface
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import SETS, STEPS, expressions_of, walk
from gndsl_compiler.targets.automaton import Automaton

MOST_VALUES = 100_000
"""The most observations, times actions, times goals or machine states, that get a table."""
MOST_WAYPOINTS, MOST_WAYPOINT_VALUES = 200, 1_000_000
"""Waypoints slow a table's every step, but a network may never find its way in a large maze."""
_AMOUNTS: tuple[Aid, ...] = ("action_gap", "sprint", "revisit_penalty")
"""Aids whose setting says how much. A value that the user gives beats `aids` and `without`."""


class Recipe(NamedTuple):
    """All that it takes to build an agent for a task, in the same way every time."""

    kind: AgentKind
    settings: Settings
    parts: tuple[Part, ...]
    fallback: "Recipe | None" = None
    """What to use instead, should a table that the user did not ask for be outgrown."""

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


def choose_recipe(agent: str, given: Settings, task: Task) -> Recipe:
    """Makes every choice that the user left open."""
    discrete = all(array.size or array.sizes for array in task.interface.arrays.values())
    if given.table and not discrete:
        raise GndslError("settings: `table` needs an observation that is made of discrete spaces.")
    if given.table and task.actions.factored:
        raise GndslError(
            "settings: `table` needs fewer combinations of actions than this world has."
        )
    memory = (
        task.interface.needs_memory and not given.preset if given.memory is None else given.memory
    )
    if given.table and given.memory:
        raise GndslError("settings: `memory` needs a network, so leave out `table`.")
    if memory and not given.table:
        return _recipe(agent, given.model_copy(update={"memory": True}), task, table=False)
    if given.table is not None:
        return _recipe(agent, given, task, given.table)
    networks = _recipe(agent, given, task, table=False)
    if discrete and not (given.preset or task.actions.factored) and _may_have_few_states(task):
        return _recipe(agent, given, task, table=True)._replace(fallback=networks)
    return networks


def _recipe(agent: str, given: Settings, task: Task, table: bool) -> Recipe:
    kind, chosen = find_agent(agent), given.model_dump(exclude_unset=True) | {"table": table}
    fields = _defaults(Settings(**chosen), task)
    aids = set(AIDS if Settings(**fields | chosen).aids else ()) - set(given.without)
    fields |= {str(aid): 0 for aid in _AMOUNTS if aid not in aids} | chosen
    settings = Settings(**fields)
    hidden = settings.memory or task.interface.needs_memory
    aids -= set(_AMOUNTS)
    aids |= {aid for aid in _AMOUNTS if getattr(settings, aid)}
    if task.actions.factored or hidden:  # the same state and action cannot be told again
        aids.discard("revisit_penalty")
    if not (task.interface.levels and thresholds(task)):
        aids.discard("margins")
    if not _must_learn_the_layout(task):
        aids.discard("places")
    if not settings.memory:
        aids -= {"noise", "rewarding_sequences"}
    if settings.reward == "score" and task.plan.continuing:
        raise GndslError(
            f"{task.plan.name} has no `end`, so it has no score to learn from. "
            'Add the setting `reward = "net"`.'
        )
    able = kind.augmented and settings.reward == "net"
    if settings.objective == "return" and not able:
        raise GndslError(
            'settings: `objective = "return"` needs `reward = "net"`, and one of the agents gnet, '
            "haigo and hdqn. The others keep their papers' definitions."
        )
    settled: dict[str, Any] = {"objective": settings.objective or ("return" if able else "goals")}
    settled["lanes"] = settings.lanes or task.interface.lanes
    if settings.time_limit is None and (settings.reward == "score" or "choosing_again" not in aids):
        settled["time_limit"] = min(task.interface.time_limit or MOST_STEPS, MOST_STEPS)
    parts: list[Part] = ["table" if table else "network"]
    parts += ["memory"] if settings.memory else []
    if settled["objective"] == "return":
        countable = given.table is not False and not task.stacker.has_images
        countable &= not (task.actions.factored or hidden)
        parts += ["counted_model"] if countable else []
        # With no memory of their own, they could only help with what is paid on the way.
        futile = task.interface.needs_memory and task.pays_only_at_the_end
        parts += [] if table or futile else ["product_values"]
    solid = task.options.have_relations()
    parts += ["relations"] if solid and task.agent_at and "own_frame" in aids and not table else []
    parts += [aid for aid in AIDS if aid in aids]
    return Recipe(kind, settings.model_copy(update=settled), tuple(parts))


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
    elif images:
        found |= defaults.FOR_IMAGES
    elif not (AgentFrame(task).pose or any(array.kind == "grid" for array in arrays)):
        found |= defaults.WITHOUT_POSE
    if task.actions.factored:
        found |= defaults.FOR_DECOUPLED_ACTIONS
    if settings.memory:
        found |= defaults.FOR_MEMORY
    found["lanes"] = min(found.get("lanes", math.inf), task.interface.lanes)
    return found


def _must_learn_the_layout(task: Task) -> bool:
    """Whether it walks to positions, with no map and no simulator's sense of the walls."""
    kinds = {array.kind for array in task.interface.arrays.values()}
    senses = bool(kinds & {"map", "grid"}) or ("pose" in kinds and "image" not in kinds)
    walks = task.agent_at is not None and task.options.have_positions()
    solid = task.options.have_relations()
    return walks and not (senses or solid or any(one.type in SETS for one in task.space))


def _values_of(array: Array) -> int:
    if array.sizes:
        return int(math.prod(array.sizes) ** math.prod(array.shape[:2]))
    return int(array.size ** math.prod(array.shape))


def _may_have_few_states(task: Task) -> bool:
    """As far as the declared spaces tell. Training finds out the rest."""
    plan, interface = task.plan, task.interface
    observations = math.prod(map(_values_of, interface.arrays.values()))
    values, own = observations * len(interface.actions), task.options.wait + 1
    stages = len(plan.states) if isinstance(plan, Automaton) else own
    waypoints = len(task.options) - own
    if values * stages > MOST_VALUES:
        return False
    if waypoints > MOST_WAYPOINTS or values * waypoints > MOST_WAYPOINT_VALUES:
        return False
    return not any(STEPS in walk(read) for read in expressions_of(plan))
