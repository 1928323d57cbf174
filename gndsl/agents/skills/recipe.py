"""The settings that the `skills` agent leaves to the kind of world."""

from typing import Any

from gndsl.agents.recipes import Recipe, choose_recipe
from gndsl.agents.settings import Settings
from gndsl.mdp.task import Task
from gndsl_compiler.errors import GndslError

FIXED: dict[str, Any] = {"table": False, "objective": "goals", "reward": "net", "preset": None}
"""What the agent is, and no setting can change."""
USUAL: dict[str, Any] = {"sprint": 0, "stages": 1}
FOR_GRIDS: dict[str, Any] = {"stages": 3}
FOR_FORCES: dict[str, Any] = {
    "weight_decay": 0.05,
    "persistence": 8,
    "action_gap": 0.8,
    "polyak": 0.2,
    "epsilon_min": 0.2,
}
"""With no grid, pose or image, ways are long and a step changes little."""
FOR_FINE_TUNING: dict[str, Any] = {"learning_rate": 1e-3, "epsilon_max": 0.3, "device": "auto"}
SHAPING = (
    "aids",
    "without",
    "hidden",
    "view",
    "network",
    "discount",
    "action_gap",
    "stages",
    "memory",
)


def skills_recipe(agent: str, given: Settings, practice: Task) -> Recipe:
    chosen = given.model_dump(exclude_unset=True)
    for name, value in FIXED.items():
        if chosen.get(name) not in (None, value):
            raise GndslError(f"settings: `{name}` does not apply to the agent `{agent}`.")
    kinds, usual = {array.kind for array in practice.interface.arrays.values()}, dict(USUAL)
    if "grid" in kinds:
        usual |= {} if practice.interface.needs_memory else FOR_GRIDS
    elif not kinds & {"pose", "image"} and not practice.actions.factored:
        usual |= FOR_FORCES
    settings = Settings(**usual | chosen | FIXED)
    return choose_recipe(agent, settings, practice)


def fine_tuning_recipe(old: Recipe, given: Settings) -> Recipe:
    """The other run's, but calmer. What shapes its network cannot change."""
    chosen = given.model_dump(exclude_unset=True)
    for name in (*FIXED, *SHAPING):
        if chosen.get(name) not in (None, was := getattr(old.settings, name)):
            raise GndslError(
                f"Cannot start from that run. Its setting `{name}` is {was!r}, and cannot change."
            )
        chosen.pop(name, None)
    return old._replace(settings=old.settings.model_copy(update=FOR_FINE_TUNING | chosen))
