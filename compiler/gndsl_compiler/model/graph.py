"""A Goal Net as a networkx graph."""

import networkx as nx

from gndsl_compiler.plan import Plan


def build_graph(plan: Plan) -> "nx.DiGraph[str]":
    """Each node has a `kind` and a `scope`, the name of the composite around it or None.

    The kinds are `start`, `end`, `goal`, `event`, `composite`, `split` and `sync`. A path enters
    a composite `C` by the node `C` and leaves by `C.end`. Each edge has an `action`, or None.
    An edge from what an `after` list names to what has the list also has `after`, which is True.
    """
    flow = plan.flow
    graph: nx.DiGraph[str] = nx.DiGraph()
    owners = [None, *(scope.name for scope in flow.scopes[1:])]
    # The node that each place's ways leave from, and the node that each way leads to.
    sources: list[tuple[int, str]] = []
    targets: dict[tuple[str, int], str] = {}

    def add(name: str, kind: str, scope: int, index: int, *places: int) -> str:
        graph.add_node(name, kind=kind, scope=owners[scope], index=index)
        sources.extend((place, name) for place in places)
        return name

    add("start", "start", 0, 0, flow.scopes[0].start)
    for index, goal in enumerate(plan.goals):
        kind = "event" if goal.event else "goal"
        targets["goal", index] = add(goal.name, kind, goal.scope, index, goal.after)
    for index, scope in enumerate(flow.scopes[1:], 1):
        parent = scope.parent or 0
        targets["composite", index] = add(scope.name, "composite", parent, index, scope.start)
        targets["end", index] = add(f"{scope.name}.end", "end", index, index, scope.after)
    for index, split in enumerate(flow.splits):
        owner = flow.places[split.branches[0]].scope
        targets["split", index] = add(f"split {index + 1}", "split", owner, index, *split.branches)
    for index, sync in enumerate(flow.syncs):
        add(f"sync {index + 1}", "sync", flow.places[sync.after].scope, index, sync.after)
    for place, source in list(sources):
        for way in flow.places[place].ways:
            target = targets.get((way.kind, way.index)) or add("end", "end", 0, 0)
            graph.add_edge(source, target, action=way.action)
    after = dict(sources)
    for index, sync in enumerate(flow.syncs):
        for place in (place for branch in sync.branches for place in branch):
            graph.add_edge(after[place], f"sync {index + 1}", action=None)
    for gate in flow.gates:
        (way,) = flow.places[gate.place].ways
        target = targets.get((way.kind, way.index)) or add("end", "end", 0, 0)
        for need in gate.needs or (flow.scopes[flow.places[gate.place].scope].start,):
            if not graph.has_edge(after[need], target):
                graph.add_edge(after[need], target, action=None, after=True)
    return graph
