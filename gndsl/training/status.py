"""How a training stands."""

from typing import Literal, NamedTuple

from gndsl.training.diagnosis import Diagnosis
from gndsl.training.evaluation import Evaluation

Stop = Literal["frames", "seconds", "plateau", "cap", "interrupt"]


class Status(NamedTuple):
    frames: int
    episodes: int
    seconds: float
    goals: dict[str, float]
    """Each goal's recent success when pursued, exploration included. NaN until it has been."""
    best: Evaluation | None
    """The best weights' result on the validation seeds."""
    best_frames: int
    stop: Stop | None
    """Why training ended; None while it goes on."""
    diagnosis: Diagnosis
