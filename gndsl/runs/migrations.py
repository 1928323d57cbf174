"""Reads the files of older run formats as today's. Nothing on disk changes until a run is resumed.

A manifest says its format. A file of arrays says its own, since a kill may come between the writes
of two files.
"""

import re
from typing import Any

from gndsl.checkpointable import Arrays

# What `aids = true` gave in format 1, besides the aids that had settings of their own, and one
# that only changed the training targets and is gone.
_AIDS_1 = (
    *("own_frame", "edges", "chances", "duelling", "averaging", "near_hindsight", "roaming"),
    *("every_next_goal", "every_frame", "choosing_again", "own_state"),
    *("giving_up", "action_offers", "detours"),
)
_KEYS_1 = (
    (r"\.eyes\.", ".image_encoders."),
    (r"^(_learner\.replay\.frames\.)offered$", r"\1action_mask"),
    (r"^_learner\.trips\.", "_learner.episodes."),
)


def manifest(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 2 lists the agent's parts."""
    if fields["format"] != 1:
        return fields
    settings = fields["settings"]
    parts = ["table" if settings["table"] else "network"]
    parts += _AIDS_1 if settings["aids"] else ["every_next_goal"] * bool(settings["table"])
    parts += [name for name in ("action_gap", "sprint", "revisit_penalty") if settings[name]]
    return fields | {"format": 2, "parts": parts, "settings": settings | {"objective": "goals"}}


def arrays(stored: Arrays, version: int) -> Arrays:
    """Format 1 took its keys from attributes."""
    if version == 1:
        for old, new in _KEYS_1:
            stored = {re.sub(old, new, key): array for key, array in stored.items()}
    return stored
