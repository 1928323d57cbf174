"""Write an agent's goals in a small language, check them, and train the agent."""

import importlib
from typing import TYPE_CHECKING, Any

from gndsl.extras import needing_train
from gndsl_compiler.collector import collection_paused

if TYPE_CHECKING:
    from gndsl.agents.settings import Settings
    from gndsl.envs import make
    from gndsl.training.comparing.comparison import Comparison, compare
    from gndsl.training.deployed import Agent, load_agent
    from gndsl.training.refining.verdicts import refine
    from gndsl.training.reporting.page import report
    from gndsl.training.run import Run
    from gndsl.training.start import Interrupted, train
    from gndsl.worlds.wrapper import wrap
    from gndsl_compiler.diagnostics import SpecError
    from gndsl_compiler.errors import GndslError
    from gndsl_compiler.model import GoalNet
    from gndsl_compiler.model import load_net as load
    from gndsl_compiler.model import parse_net as loads
    from gndsl_compiler.targets import compile_net as compile

__all__ = [
    "Agent",
    "Comparison",
    "GndslError",
    "GoalNet",
    "Interrupted",
    "Run",
    "Settings",
    "SpecError",
    "compare",
    "compile",
    "load",
    "load_agent",
    "loads",
    "make",
    "refine",
    "report",
    "train",
    "wrap",
]

# Each name is imported on first use, so that checking a spec never waits for torch.
_HOMES = {
    "Agent": "gndsl.training.deployed:Agent",
    "Comparison": "gndsl.training.comparing.comparison:Comparison",
    "GndslError": "gndsl_compiler.errors:GndslError",
    "GoalNet": "gndsl_compiler.model:GoalNet",
    "Interrupted": "gndsl.training.start:Interrupted",
    "Run": "gndsl.training.run:Run",
    "Settings": "gndsl.agents.settings:Settings",
    "SpecError": "gndsl_compiler.diagnostics:SpecError",
    "compare": "gndsl.training.comparing.comparison:compare",
    "compile": "gndsl_compiler.targets:compile_net",
    "load": "gndsl_compiler.model:load_net",
    "load_agent": "gndsl.training.deployed:load_agent",
    "loads": "gndsl_compiler.model:parse_net",
    "make": "gndsl.envs:make",
    "refine": "gndsl.training.refining.verdicts:refine",
    "report": "gndsl.training.reporting.page:report",
    "train": "gndsl.training.start:train",
    "wrap": "gndsl.worlds.wrapper:wrap",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gndsl' has no attribute {name!r}")
    module, attribute = _HOMES[name].split(":")
    with needing_train(), collection_paused():
        globals()[name] = getattr(importlib.import_module(module), attribute)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
