"""`failures/*.json`: a note for each time that a run of a comparison failed."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic.dataclasses import dataclass

from gndsl.files import replace_file
from gndsl.runs.storage import reading

FAILURES = "failures"


@dataclass(frozen=True)
class Failure:
    setup: str
    """As in `Result`."""
    net: str
    agent: str
    seed: int
    error: str
    env: Any
    env_args: dict[str, Any]
    """What the environment was given, which its error may repeat."""

    def save(self, comparison: Path) -> None:
        (comparison / FAILURES).mkdir(exist_ok=True)
        name = f"{time.time_ns()}-{self.agent}-seed-{self.seed}.json"
        # Unlike pydantic, `json` keeps NaN, and text that is not Unicode.
        text = json.dumps(asdict(self), indent=2)
        replace_file(comparison / FAILURES / name, f"{text}\n".encode())


def read_failures(comparison: Path) -> list[Failure]:
    """From the earliest."""
    failures = []
    for file in sorted(comparison.glob(f"{FAILURES}/*-seed-*.json")):
        with reading(file):
            failures.append(Failure(**json.loads(file.read_bytes())))
    return failures
