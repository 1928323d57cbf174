"""The reward machine and the abstract MDP. A step that changes and pays nothing is not drawn."""

import re

from gndsl_compiler.formats.diagrams import diagram as d
from gndsl_compiler.formats.diagrams.diagram import Diagram, Edge, Node
from gndsl_compiler.plan import show
from gndsl_compiler.targets.automaton import Automaton, Transition
from gndsl_compiler.targets.daqn import AbstractMDP

_LABEL_WIDTH = 28
_LONGEST_GUARD = 140
# Before an `and` or an `or`, and between the names in a list.
_BREAKS = re.compile(r"(?= (?:and|or) )|(?<=,)(?= [^()]*$)")


def machine_diagram(machine: Automaton) -> Diagram:
    """Each transition shows its guard and what it pays."""
    diagram = _states(machine)
    for index, state in enumerate(machine.states):
        for one in state.transitions:
            if _matters(one, index):
                diagram.edges.append(_edge(machine, f"u{index}", one, one.guard))
    return diagram


def mdp_diagram(mdp: AbstractMDP) -> Diagram:
    """A box for each action. What can happen without any action's goal is a dashed arrow."""
    diagram = _states(mdp)
    for index, state in enumerate(mdp.states):
        source = f"u{index}"
        for action in state.actions:
            box = f"{source} {action.goal}"
            diagram.nodes.append(Node(box, mdp.goals[action.goal].name, "box", d.BLUE))
            diagram.edges.append(Edge(source, box))
            for one in (state.transitions[number] for number in action.transitions):
                others = [mdp.goals[goal].name for goal in one.achieved if goal != action.goal]
                text = f"with {', '.join(others)}" if others else ""
                diagram.edges.append(_edge(mdp, box, one, text))
        chosen = {number for action in state.actions for number in action.transitions}
        for number, one in enumerate(state.transitions):
            if number not in chosen and _matters(one, index):
                diagram.edges.append(_edge(mdp, source, one, one.guard)._replace(dashed=True))
    return diagram


def _states(machine: Automaton) -> Diagram:
    diagram = Diagram(machine.name, [Node("start", "start", "circle", d.GREY)])
    diagram.edges.append(Edge("start", "u0"))
    for index, state in enumerate(machine.states):
        name = f"u{index}"
        if state.status == "running":
            node = Node(name, f"{name}\n{_wrapped(state.name)}", "rounded", d.GREY)
        else:
            node = Node(name, state.name, "final", d.RED if state.status == "failed" else d.GREEN)
        diagram.nodes.append(node)
    if machine.step_reward:
        paid = show(machine.step_reward)
        label = f"each step also pays\n{_wrapped(paid)}"
        diagram.nodes.append(Node("step reward", label, "rounded", d.GREY, paid, dashed=True))
    return diagram


def _matters(transition: Transition, state: int) -> bool:
    return transition.to != state or bool(transition.reward or transition.earns)


def _edge(machine: Automaton, source: str, transition: Transition, text: str) -> Edge:
    paid = [f"{transition.reward:g}"] if transition.reward else []
    paid += [show(machine.amounts[index]) for index in transition.earns]
    lines = [_wrapped(text), d.clip(f"reward {' + '.join(paid)}", _LONGEST_GUARD) if paid else ""]
    return Edge(source, f"u{transition.to}", "\n".join(filter(None, lines)), transition.guard)


def _wrapped(text: str) -> str:
    return d.wrap(_BREAKS.split(d.clip(text, _LONGEST_GUARD)), _LABEL_WIDTH)
