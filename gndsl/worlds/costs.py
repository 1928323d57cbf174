"""What an environment's calls cost, in classes coarse enough to be the same from run to run."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median_low
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Call = Literal["make", "reset", "step"]

RATIO = 4
"""Of each class to the one below."""
LEAST: dict[Call, float] = {"make": 0.0576, "reset": 0.0144, "step": 0.0009}
"""Seconds under which a call counts as free. Round numbers lie inside a class, not at its edge."""
SAMPLES = 5


class Costs(BaseModel):
    """The lower edge of each call's class, in seconds."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    make: float = Field(0, ge=0)
    reset: float = Field(0, ge=0)
    step: float = Field(0, ge=0)

    @property
    def slow(self) -> bool:
        return bool(self.make or self.reset or self.step)

    @property
    def very_slow(self) -> bool:
        """Whether each copy is worth a process."""
        return max(self.make, self.reset) > 0.2 or self.step > 0.01

    def afford(self, call: Call, seconds: float, least: int, most: int) -> int:
        """How many calls fit in about this time."""
        cost: float = getattr(self, call)
        return min(max(int(seconds / cost), least), most) if cost else most


class Stopwatch:
    """Times the first few calls of each kind."""

    def __init__(self) -> None:
        self.costs = Costs()
        self.margin = 1.0
        """Multiplies the time under which a call is free."""
        self._samples: dict[Call, list[float]] = {call: [] for call in LEAST}

    @contextmanager
    def timing(self, call: Call) -> Iterator[None]:
        samples = self._samples[call]
        if len(samples) >= SAMPLES:
            yield
            return
        began = own_seconds()
        yield
        samples.append(own_seconds() - began)
        # A first call may import or load things. Of two, `median_low` takes the quicker.
        seconds, cost = median_low(samples), 0.0
        if seconds >= self.margin * LEAST[call]:
            cost = LEAST[call] * RATIO ** int(math.log(seconds / LEAST[call], RATIO))
        self.costs = self.costs.model_copy(update={call: cost})


def own_seconds() -> float:
    """A clock that, on Linux, stands still while this thread waits for a free core."""
    while True:
        waited, now = _seconds_waited(), time.perf_counter()
        if waited == _seconds_waited():
            return now - waited


def _seconds_waited() -> float:
    try:
        return int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0.0
