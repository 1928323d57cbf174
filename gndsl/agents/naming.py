"""Says in words which learner a run's weights act by."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from numpy.typing import NDArray

from gndsl.agents.base import BARE, BEHAVIOUR, WRAPPED


def behaviour_of(weights: Mapping[str, NDArray[Any]]) -> str:
    return str(json.loads(weights[BEHAVIOUR].tobytes())) if BEHAVIOUR in weights else WRAPPED


def name_learner(agent: str, parts: Collection[str], behaviour: str) -> str:
    values = "tables" if "table" in parts else "networks" + " and memory" * ("memory" in parts)
    if behaviour == WRAPPED:
        return f"{agent} with {values}"
    if behaviour == BARE:
        return f"{agent} with {values}, and no loop-breaking"
    if behaviour.startswith("product"):
        return f"{agent} with {values}, acting by the net's own values"
    return f"{agent} with {values}, acting by a plan on its counted model"
