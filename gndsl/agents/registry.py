"""The agents by name."""

from collections.abc import Callable
from typing import NamedTuple

from gndsl.agents.base import Learner, Policy
from gndsl.agents.daqn import DAQNLearner, DAQNPolicy
from gndsl.agents.gnet import GNetLearner, GNetPolicy, UnaugmentedLearner, UnaugmentedPolicy
from gndsl.agents.haigo import HaigoLearner, HaigoPolicy, WaypointLearner, WaypointPolicy
from gndsl.agents.qrm import QRMLearner, QRMPolicy
from gndsl.agents.settings import Settings
from gndsl.mdp.task import Task
from gndsl_compiler.errors import GndslError


class AgentKind(NamedTuple):
    policy: Callable[[Task, Settings, int], Policy]  # with the number of lanes
    learner: Callable[[Task, Settings, int, int], Learner]  # and a seed
    target: str
    """What the spec is compiled to. The agent learns from nothing else in it."""


AGENTS = {
    "gnet": AgentKind(GNetPolicy, GNetLearner, "gnet"),
    "gnet-no-ga": AgentKind(UnaugmentedPolicy, UnaugmentedLearner, "gnet"),
    "daqn": AgentKind(DAQNPolicy, DAQNLearner, "daqn"),
    "qrm": AgentKind(QRMPolicy, QRMLearner, "qrm"),
    "haigo": AgentKind(HaigoPolicy, HaigoLearner, "haigo"),
    "hdqn": AgentKind(WaypointPolicy, WaypointLearner, "haigo"),
}


def find_agent(name: str) -> AgentKind:
    if name not in AGENTS:
        raise GndslError(f"There is no agent `{name}`. The agents are: {', '.join(AGENTS)}.")
    return AGENTS[name]
