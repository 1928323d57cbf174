"""Everything about learning that a user can tune."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gndsl.worlds.facts import nearest
from gndsl.worlds.interface import Interface
from gndsl_compiler.errors import GndslError

MOST_STEPS = 1_000_000


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Literal["paper"] | None = None
    aids: bool = True
    table: bool | None = None
    reward: Literal["net", "score"] = "net"
    time_limit: int | None = Field(None, ge=1, le=MOST_STEPS)
    lanes: int | None = Field(None, ge=1, le=1024)
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d{1,2})?)$")
    threads: int = Field(1, ge=1, le=256)
    checkpoint_seconds: float = Field(15, gt=0)
    replay_megabytes: int = Field(256, ge=1, le=1 << 20)
    replay_frames: int | None = Field(None, ge=1)
    warm_up: int = Field(256, ge=0)
    batch: int = Field(256, ge=1, le=1 << 16)
    frames_per_update: float = Field(64, ge=1)
    hidden: int = Field(128, ge=2, le=4096)
    network: Literal["strided", "residual"] = "strided"
    learning_rate: float = Field(5e-3, gt=0)
    learning_rate_halving: int = Field(400, ge=0)
    weight_decay: float = Field(0.2, ge=0)
    sprint: int = Field(500, ge=0)
    gradient_clip: float = Field(0, ge=0)
    target_period: int = Field(1, ge=1)
    polyak: float = Field(0.07, gt=0, le=1)
    discount: float | None = Field(None, gt=0, lt=1)
    view: int = Field(3, ge=0, le=32)
    hindsight: float = Field(0.2, ge=0, le=1)
    roaming: float = Field(0.25, ge=0, lt=1)
    action_gap: float = Field(0.7, ge=0, le=0.95)
    epsilon_max: float = Field(0.5, ge=0, le=1)
    epsilon_min: float = Field(0.05, ge=0, le=1)
    persistence: int = Field(1, ge=1, le=10_000)
    attempts: int = Field(50, ge=1, le=10_000)
    revisit_penalty: float = Field(3.0, ge=0)
    detour_after: float = Field(0.8, ge=0)
    shaping: float = Field(1.0, ge=0)
    selector_learning_rate: float = Field(1.5e-3, gt=0)
    selector_weight_decay: float = Field(1.5, ge=0)
    selector_warm_up: int = Field(8192, ge=0)
    selector_discount: float = Field(0.99, gt=0, lt=1)
    selector_epsilon: float = Field(0.3, ge=0, le=1)
    selector_frames_per_update: int = Field(256, ge=0)
    selector_window: int = Field(200_000, ge=1)
    rho: float = Field(0.1, gt=0)
    option_steps: int | None = Field(None, ge=1, le=MOST_STEPS)
    critic_window: int = Field(128, ge=16, le=10_000)
    critic_threshold: float = Field(0.2, gt=0, lt=1)

    def suited_to(self, interface: Interface, flat: bool = False) -> "Settings":
        """With the defaults for this kind of observation and agent, where the user gave none."""
        kinds = {array.kind for array in interface.arrays.values()}
        defaults: dict[str, Any] = {}
        if self.preset == "paper":
            images = [array.shape for array in interface.arrays.values() if array.kind == "image"]
            defaults = PAPER | (PAPER_IMAGES if images else {})
            defaults |= PAPER_DEPTH_IMAGES if any(shape[2:] == (4,) for shape in images) else {}
        elif self.table:
            defaults = FOR_TABLES | {"lanes": min(FOR_TABLES["lanes"], interface.lanes)}
        elif "image" in kinds:
            defaults = FOR_IMAGES
        elif "pose" not in kinds:
            defaults = WITHOUT_POSE
        if flat and not self.preset:
            defaults = FOR_FLAT_AGENTS | defaults
        return Settings(**(defaults | self.model_dump(exclude_unset=True)))


FOR_IMAGES: dict[str, Any] = {
    "warm_up": 512,
    "checkpoint_seconds": 120,
    "replay_megabytes": 1536,
    "batch": 64,
    "frames_per_update": 24,
    "selector_frames_per_update": 192,
    "learning_rate": 1.5e-3,
    "learning_rate_halving": 4000,
    "sprint": 0,
    "polyak": 0.05,
}

FOR_TABLES: dict[str, Any] = {
    "lanes": 16,
    "replay_megabytes": 16,
    "warm_up": 0,
    "selector_warm_up": 0,
    "discount": 0.99,
    "epsilon_max": 0.1,
    "revisit_penalty": 0,
}

# Values that span a whole task, with no distance to start from, need a calmer start.
FOR_FLAT_AGENTS: dict[str, Any] = {
    "learning_rate": 3e-3,
    "learning_rate_halving": 1000,
    "weight_decay": 0,
    "sprint": 0,
    "action_gap": 0.4,
}

# Nothing says how such a world's actions move the agent, so it explores more before it learns.
WITHOUT_POSE: dict[str, Any] = {"warm_up": 2048, "persistence": 50}

# The GNet authors' settings: for their grid, their colour images, and their images with depth.
PAPER: dict[str, Any] = {
    "aids": False,
    "reward": "score",
    "checkpoint_seconds": 600,
    "replay_megabytes": 8192,
    "replay_frames": 1_000_000,
    "warm_up": 25_000,
    "selector_warm_up": 25_000,
    "batch": 32,
    "frames_per_update": 1,
    "selector_frames_per_update": 0,
    "hidden": 512,
    "network": "residual",
    "learning_rate": 1e-4,
    "selector_learning_rate": 1e-3,
    "learning_rate_halving": 0,
    "weight_decay": 0,
    "selector_weight_decay": 0,
    "sprint": 0,
    "gradient_clip": 1,
    "polyak": 1e-4,
    "discount": 0.99,
    "selector_discount": 0.99,
    "hindsight": 0.5,
    "roaming": 0,
    "action_gap": 0,
    "epsilon_max": 0.95,
    "epsilon_min": 0.1,
    "selector_epsilon": 0.5,
    "attempts": 75,
    "rho": 0.1,
    "revisit_penalty": 0,
    "detour_after": 0,
    "shaping": 0,
}
PAPER_IMAGES: dict[str, Any] = {
    "replay_frames": 250_000,
    "warm_up": 5000,
    "selector_warm_up": 5000,
    "polyak": 1,
    "target_period": 1000,
    "epsilon_max": 0.8,
    "attempts": 50,
}
PAPER_DEPTH_IMAGES: dict[str, Any] = {
    "replay_frames": 200_000,
    "warm_up": 2000,
    "selector_warm_up": 2000,
}


def make_settings(given: Settings | Mapping[str, Any] | None, origin: str = "settings") -> Settings:
    try:
        return Settings.model_validate(given or {})
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name, cause = ".".join(map(str, problem["loc"])), f"{problem['msg']}."
            if problem["type"] == "extra_forbidden":
                cause = f"there is no such setting. {nearest(name, Settings.model_fields)}"
            problems.append(f"{origin}: `{name}`: {cause}")
        raise GndslError("\n".join(problems)) from None
