"""Settings that follow the kind of observation and agent, and those of the presets."""

from typing import Any

FOR_IMAGES: dict[str, Any] = {
    "warm_up": 512,
    "checkpoint_seconds": 120,
    "replay_megabytes": 1536,
    "frames_per_update": 32,
    "selector_frames_per_update": 512,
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

# The net's own values differ by little from one action to the next, and must travel far.
FOR_PRODUCT_VALUES: dict[str, Any] = {
    "learning_rate": 3e-3,
    "learning_rate_halving": 500,
    "weight_decay": 0,
    "sprint": 0,
    "polyak": 0.2,
    "target_period": 1,
    "action_gap": 0.7,
}

# Nothing says how such a world's actions move the agent, so it explores more before it learns.
WITHOUT_POSE: dict[str, Any] = {"warm_up": 2048, "persistence": 50}

# A sequence's frames are alike, so a batch has more of them. Noise does most of the exploring.
FOR_MEMORY: dict[str, Any] = {
    "batch": 512,
    "frames_per_update": 128,
    "warm_up": 1024,
    "learning_rate": 3e-3,
    "learning_rate_halving": 1000,
    "weight_decay": 0.05,
    "sprint": 0,
    "action_gap": 0.5,
    "epsilon_max": 0.12,
    "epsilon_min": 0.02,
}

# Each dimension's choice is a small part of an action's value, and a force tells only some steps
# later. Bodies fall over, so fewer lanes give more fresh starts.
FOR_DECOUPLED_ACTIONS: dict[str, Any] = {
    "lanes": 16,
    "persistence": 4,
    "epsilon_max": 0.3,
    "n_step": 3,
    "frames_per_update": 32,
    "learning_rate": 2e-3,
    "weight_decay": 0.02,
    "action_gap": 0.5,
}

# The GNet authors' settings: for their grid, their colour images, and their images with depth.
PAPER: dict[str, Any] = {
    "objective": "goals",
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
