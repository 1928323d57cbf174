"""A Goal Net in the notation of the Goal Net papers."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from gndsl_compiler.formats.diagrams import diagram as d
from gndsl_compiler.formats.diagrams.diagram import Cluster, Diagram, Edge, Node
from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import Goal, Scope, Way, show

_CANDIDATES_LISTED = 15


def net_diagram(net: GoalNet, lit: Collection[str] = (), achieved: Collection[str] = ()) -> Diagram:
    """`lit` and `achieved` hold goals' full names. They change colours and nothing else."""
    diagram = Diagram(net.name)
    scopes = net.flow.scopes
    optional = {net.flow.places[gate.place].ways[0] for gate in net.flow.gates if gate.optional}
    for name, data in net.graph.nodes(data=True):
        kind, index, around = data["kind"], data["index"], data["scope"]
        own = name.removeprefix(f"{around}.") if around else name
        if kind in ("goal", "event"):
            goal = net.goals[index]
            colours = d.WHITE if Way("goal", index) in optional else d.GREEN
            colours = d.BLUE if goal.event else colours
            colours = d.LIT if name in lit else d.ACHIEVED if name in achieved else colours
            node = Node(name, own, "goal", colours, _note(net, goal), goal.event, around)
        elif kind == "composite":
            label = f"{own} (optional)" if Way("composite", index) in optional else own
            diagram.clusters.append(Cluster(name, label, around))
            node = Node(name, "start", "circle", d.RED, _note(net, scopes[index]), cluster=name)
        elif kind == "start":
            node = Node(name, kind, "circle", d.GREY, _note(net, scopes[0]))
        elif kind == "end":
            node = Node(name, kind, "final", d.RED if around else d.GREY, cluster=around)
        else:
            node = Node(name, "", "diamond", d.GREY, cluster=around)
        diagram.nodes.append(node)
    _add_arcs(net, diagram)
    return diagram


def _add_arcs(net: GoalNet, diagram: Diagram) -> None:
    """Arcs with one action share a box, unless that would show a way that the net lacks."""
    targets: dict[tuple[str, str], list[str]] = defaultdict(list)
    for source, target, data in net.graph.edges(data=True):
        if action := data["action"]:
            targets[source, action].append(target)
        else:
            diagram.edges.append(Edge(source, target, dashed=data.get("after", False)))
    boxes: dict[tuple[str, frozenset[str]], str] = {}
    for (source, action), ends in targets.items():
        key = action, frozenset(ends)
        if key not in boxes:
            box = boxes[key] = f"action {len(boxes) + 1}"
            around = net.graph.nodes[ends[0]]["scope"]
            diagram.nodes.append(Node(box, action, "box", d.BLUE, cluster=around))
            diagram.edges += [Edge(box, end) for end in ends]
        diagram.edges.append(Edge(source, boxes[key]))


def _note(net: GoalNet, part: Goal | Scope) -> str:
    def clauses() -> Iterator[str]:
        when = part.when if isinstance(part, Goal) else None
        for word, index in (("when", when), ("avoid", part.avoid), ("keep", part.keep)):
            if index is not None:
                yield f"{word} {show(net.predicates[index])}"
        if part.reward:
            yield f"reward {part.reward:g}"
        for word, amount in (("reward", part.bonus), ("step", part.step)):
            if amount:
                yield f"{word} {show(amount)}"

    return " ".join([part.name, *clauses()])


def candidates_diagram(net: GoalNet) -> Diagram:
    """The net, beside a list of its candidates."""
    diagram = net_diagram(net)
    lines = [
        one.name if one.prior is None else f"{one.name}, prior {one.prior:g}"
        for one in net.candidates[:_CANDIDATES_LISTED]
    ]
    if len(net.candidates) > len(lines):
        lines.append(f"and {len(net.candidates) - len(lines):,} more")
    label = "\n".join(["candidates:", *(lines or ["none"])])
    diagram.nodes.append(Node("all candidates", label, "rounded", d.GREY, dashed=True))
    return diagram
