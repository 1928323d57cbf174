"""`result.json`, which marks a run of a comparison as finished."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from gndsl.training.evaluation import Evaluation
from gndsl.training.status import Stop
from gndsl_compiler.errors import GndslError

RESULT_FILE = "result.json"


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    setup: str
    """A digest of the spec and the options."""
    agent: str
    seed: int
    frames: int
    seconds: float
    stop: Stop
    evaluation: Evaluation
    """Of the best weights, on unseen seeds."""
    problems: list[str]


def read_result(run: Path) -> Result | None:
    file = run / RESULT_FILE
    try:
        return Result.model_validate_json(file.read_bytes()) if file.is_file() else None
    except ValueError as error:
        raise GndslError(f"{file} is damaged. Move {run} away to train it again.") from error
