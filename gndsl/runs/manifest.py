"""`run.json`: how a run was trained."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import PureWindowsPath
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator
from pydantic_core import from_json

from gndsl.agents.kinds import find_agent
from gndsl.agents.parts import Part
from gndsl.agents.recipes import Recipe
from gndsl.agents.settings import Settings
from gndsl.worlds.interface import Interface
from gndsl.worlds.observation import Obs
from gndsl_compiler.errors import GndslError

FORMAT = 2
PACKAGES: tuple[str, ...] = (
    "gndsl",
    "torch",
    "numpy",
    "gymnasium",
    "minigrid",
    "miniworld",
    "ai2thor",
)
PACKAGES += ("mujoco", "gymnasium-robotics", "crafter")
LAST_SEED = 2**63 - 2
MOST_FRAMES = 10**18
MOST_SECONDS = 10**9


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    agent: str
    spec: str
    """The copy of the root file, relative to the folder."""
    env: str | None
    """None when Python code made the environment, or JSON cannot hold its arguments."""
    env_args: dict[str, JsonValue]
    env_files: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = {}
    """For each argument that names a file, a digest of it. The run has a copy."""
    labeller: str | None
    labeller_code: str | None = None
    obs: Obs
    started_from: str | None
    seed: int = Field(ge=0, le=LAST_SEED)
    frames: int | None = Field(ge=1, le=MOST_FRAMES)
    seconds: float | None = Field(gt=0, le=MOST_SECONDS)
    settings: Settings
    parts: tuple[Part, ...]
    """What the agent was built from."""
    fallback: tuple[Settings, tuple[Part, ...]] | None = None
    """The settings and parts to go on with, should training outgrow its table."""
    interface: Interface
    versions: dict[str, str]
    checkpointed: bool = False
    """Whether a checkpoint was ever written. If so, `resume` never starts over."""

    @field_validator("spec")
    @classmethod
    def _stays_inside(cls, spec: str) -> str:
        path = PureWindowsPath(spec)  # it splits at either kind of slash
        if path.parts[:1] != ("spec",) or ".." in path.parts:
            raise ValueError("it must be a file in the run's own `spec` folder")
        return spec

    def recipe(self) -> Recipe:
        kind = find_agent(self.agent)
        fallback = Recipe(kind, *self.fallback) if self.fallback else None
        return Recipe(kind, self.settings, self.parts, fallback)


def recipe_fields(recipe: Recipe) -> dict[str, Any]:
    """Those of a manifest."""
    fallback = recipe.fallback and (recipe.fallback.settings, recipe.fallback.parts)
    return {"settings": recipe.settings, "parts": recipe.parts, "fallback": fallback}


def versions() -> dict[str, str]:
    found = {name: d.version for name in PACKAGES for d in distributions(name=name)}
    return {"python": platform.python_version(), **found}


def check_arguments(obs: str, seed: int, frames: int | None, seconds: float | None) -> None:
    """Refuses early, in plain words, what no manifest could hold."""
    if obs not in get_args(Obs):
        raise GndslError(f'`obs` must be "state", "pixels" or "partial", not {obs!r}.')
    if not (hasattr(seed, "__index__") and 0 <= seed <= LAST_SEED):
        raise GndslError(f"The seed must be a whole number from 0 to {LAST_SEED:.0e}.")
    if not (frames is None or 1 <= frames <= MOST_FRAMES):
        raise GndslError(f"`frames` must be from 1 to {MOST_FRAMES:.0e}.")
    if not (seconds is None or 0 < seconds <= MOST_SECONDS):
        raise GndslError(f"`seconds` must be above 0 and at most {MOST_SECONDS:.0e}.")


def storable(args: Mapping[str, Any]) -> bool:
    """Whether a manifest would give these arguments back unchanged."""
    try:
        # Unlike `json`, pydantic refuses deep nesting and text that is not Unicode.
        return bool(from_json(json.dumps(args, allow_nan=False)) == args)
    except (TypeError, ValueError, RecursionError):
        return False
