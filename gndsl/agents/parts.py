"""The names of the parts that an agent may have. A run records those that it used."""

from typing import Literal, get_args

Aid = Literal[
    "own_frame",
    "edges",
    "margins",
    "places",
    "chances",
    "duelling",
    "averaging",
    "action_gap",
    "sprint",
    "near_hindsight",
    "roaming",
    "every_next_goal",
    "every_frame",
    "choosing_again",
    "own_state",
    "giving_up",
    "action_offers",
    "revisit_penalty",
    "detours",
    "noise",
    "rewarding_sequences",
]
AIDS: tuple[Aid, ...] = get_args(Aid)

Part = Literal["table", "network", "counted_model", "product_values", "relations", "memory"] | Aid
