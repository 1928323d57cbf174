"""The agents that `--agent` names."""

from typing import NamedTuple

from gndsl_compiler.errors import GndslError


class AgentKind(NamedTuple):
    target: str
    """What the spec is compiled to. The agent learns from nothing else in it."""
    augmented: bool = True
    """Whether it sees the goal space, beyond the positions in it."""
    filtered: bool = False
    """Whether a critic filters its candidates."""
    plans: bool = False
    """Whether it learns skills apart from any flow, and plans each net over them."""


AGENTS = {
    "gnet": AgentKind("gnet"),
    "gnet-no-ga": AgentKind("gnet", augmented=False),
    "daqn": AgentKind("daqn", augmented=False),
    "qrm": AgentKind("qrm", augmented=False),
    "haigo": AgentKind("haigo", filtered=True),
    "hdqn": AgentKind("haigo"),
    "skills": AgentKind("gnet", plans=True),
}


def find_agent(name: str) -> AgentKind:
    if name not in AGENTS:
        raise GndslError(f"There is no agent `{name}`. The agents are: {', '.join(AGENTS)}.")
    return AGENTS[name]
