"""What a world tells an agent about itself. Run folders keep a copy."""

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from gndsl.worlds.costs import Costs
from gndsl.worlds.generators import Name


class Array(BaseModel):
    """One named array of an observation.

    - `vector`: real numbers.
    - `category`: integers below `size`.
    - `pose`: the agent's x, y and heading.
    - `map`: a code for each cell, as [y, x]. `legend` gives the channels of each code.
    - `image`: the newest frame alone, as bytes [height, width, channels]. Agents stack frames.
    - `grid`: [height, width, channels]. With `sizes`, each channel holds kinds below its size.
      Without, the channels are planes, whose values are used as they are.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["vector", "category", "pose", "map", "image", "grid"]
    shape: tuple[int, ...]
    dtype: Literal["uint8", "int32", "float32"]
    size: int = 0
    legend: tuple[tuple[float, ...], ...] = ()
    sizes: tuple[int, ...] = ()


class Interface(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    arrays: dict[str, Array]
    actions: tuple[str, ...]
    """The name of each action; or, with `dimensions`, of each dimension's choices, end to end."""
    dimensions: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """The number of choices of each. An action is then `np.ravel_multi_index(choices, these)`."""
    levels: int = Field(0, ge=0, le=4096)
    """How many values each dimension of a `Box` was cut into, if the actions have one."""
    always_offered: tuple[bool, ...]
    """For each action, whether to offer it even where the simulator's rules make it idle."""
    repeatable: bool
    """Whether one action from one observation always led to one result."""
    reach: float = Field(ge=1, le=100_000)
    """Roughly how many steps one goal takes."""
    stride: float = Field(gt=0)
    """How far one step moves the agent."""
    turn: float
    """How far one step turns it, in radians."""
    lanes: int = Field(ge=1, le=1024)
    slow: bool
    """Whether it is worth worker processes."""
    costs: Costs = Costs()
    isolated: bool = False
    """Whether each copy needs a process to itself."""
    generators: tuple[Name, ...] = ()
    """The global random generators that steps draw from."""
    wrapped_view: bool = False
    """Whether the arrays are a user's wrapper's, in place of the adapter's own view."""
    partial: bool = False
    """Whether agents see the arrays and nothing else: the features then only judge the goals."""
    needs_memory: bool = False
    """Whether the arrays show only a part of the world, as in every `partial` view."""
    time_limit: int | None = Field(None, ge=1)
    """The best known, for a typical episode. Runs of gndsl 0.1 have none."""
    clock: Literal["declared", "found", "unknown"] = "declared"
    """Where that comes from: the adapter or its default; episodes' ends; or nowhere as yet."""

    @property
    def found_limit(self) -> int | None:
        return self.time_limit if self.clock == "found" else None

    @model_validator(mode="after")
    def _one_offer_each(self) -> Self:
        if len(self.always_offered) != len(self.actions):
            raise ValueError("`always_offered` needs one entry for each action")
        if self.dimensions and sum(self.dimensions) != len(self.actions):
            raise ValueError("`actions` needs one entry for each choice of each dimension")
        if self.levels == 1:
            raise ValueError("`levels` must reach from one bound to the other")
        return self

    def record_type(self) -> np.dtype[np.void]:
        return np.dtype([(name, array.dtype, array.shape) for name, array in self.arrays.items()])

    def signature(self) -> tuple[Any, ...]:
        """Equal for two worlds when one's weights can act in the other. A map may be any size."""
        arrays = [
            (name, array.kind, array.size or array.sizes, array.legend or array.shape)
            for name, array in self.arrays.items()
        ]
        return arrays, self.actions, self.dimensions

    def summary(self) -> str:
        arrays = ", ".join(
            f"{name} ({array.kind} {array.size or list(array.shape)})"
            for name, array in self.arrays.items()
        )
        actions = f"{len(self.actions)} actions"
        if self.dimensions:
            actions = f"{len(self.actions)} choices in {len(self.dimensions)} dimensions"
        if self.levels:
            actions += f" from {self.actions[0]} to {self.actions[-1]},"
        return f"{actions} and the observation {arrays}"


class Frames(NamedTuple):
    """One moment of n environments."""

    observation: NDArray[np.void]  # [n] records of the interface's arrays
    features: NDArray[np.float64]  # [n, goal space width]; NaN where absent
    action_mask: NDArray[np.bool_]  # [n, actions]: those to choose among; some of each dimension
    idle: NDArray[np.bool_]  # [n, actions]: legal, but left out since they would change nothing
