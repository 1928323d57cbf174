"""Everything about learning that a user can tune."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gndsl.agents.parts import Aid
from gndsl.worlds.facts import nearest
from gndsl_compiler.errors import GndslError

MOST_STEPS = 1_000_000


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Literal["paper"] | None = None
    objective: Literal["return", "goals"] | None = None
    aids: bool = True
    without: tuple[Aid, ...] = ()
    table: bool | None = None
    memory: bool | None = None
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
    n_step: int = Field(1, ge=1, le=32)
    sequence: int = Field(16, ge=1, le=1024)
    trace: float = Field(0.6, ge=0, le=1)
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
    stages: int | None = Field(None, ge=1, le=4)
    option_steps: int | None = Field(None, ge=1, le=MOST_STEPS)
    critic_window: int = Field(128, ge=16, le=10_000)
    critic_threshold: float = Field(0.2, gt=0, lt=1)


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
