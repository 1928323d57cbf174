"""Whether a net's next goals say all that matters about where its paths stand.

After `start -> (A | B) & C`, with `A & C -> X` and `B & C -> Y`, they do not: only C is next,
whether a path waits behind A or behind B.
"""

from gndsl_compiler.model import GoalNet
from gndsl_compiler.semantics.rule import Rule
from gndsl_compiler.semantics.symbolic import Explorer
from gndsl_compiler.semantics.symbolic_logic import TooLarge, node_limit
from gndsl_compiler.targets.qrm import classify

# The branches that a place or goal lies in, from the outermost, each as (split, first place).
_Context = tuple[tuple[int, int], ...]


def hides_paths(net: GoalNet) -> bool:
    """Whether states with the same next goals and the same `done` may have different futures.

    The answer is exact, except that it is yes for a net that is not well nested and either has
    `after` lists or is too large to explore.
    """
    rule = net.stepper.rule
    if well_nested(rule):
        return False
    if net.flow.gates:
        return True
    try:
        with node_limit():
            graph, _, classes = classify(net, Explorer(net))
    except TooLarge:
        return True
    looks = [(state.status, rule.next_goals(state)) for state in graph]
    return len(set(zip(looks, classes, strict=True))) > len(set(looks))


def well_nested(rule: Rule) -> bool:
    """Whether each goal lies in one branch, and each split ends in at most one synchronisation.

    Then a branch with no next goal can only be waiting for that one. No state is listed.
    """
    flow = rule.flow
    starts = [flow.scopes[0].start, *(gate.place for gate in flow.gates)]
    todo: list[tuple[int, _Context]] = [(place, ((-1, place),)) for place in starts]
    contexts: dict[int, _Context] = {}
    joined_by: dict[int, int] = {}
    while todo:
        place, context = todo.pop()
        if place in contexts:
            if contexts[place] != context:
                return False
            continue
        contexts[place] = context
        if waits := rule.waits.get(place):
            sync, split = waits[0], context[-1][0]
            if len(waits) > 1 or flow.places[place].ways or split < 0:
                return False
            if joined_by.setdefault(split, sync) != sync:
                return False
            todo.append((flow.syncs[sync].after, context[:-1]))
        for way in flow.places[place].ways:
            if way.kind == "goal":
                todo.append((rule.goals[way.index].after, context))
            elif way.kind == "composite":
                scope = flow.scopes[way.index]
                todo += [(scope.start, context), (scope.after, context)]
            elif way.kind == "split":
                branches = flow.splits[way.index].branches
                todo += [(branch, (*context, (way.index, branch))) for branch in branches]
    # Each synchronisation must take the branches of its own split, one for one.
    return all(
        sorted(
            sorted({contexts[place][-1] for place in branch if place in contexts})
            for branch in flow.syncs[sync].branches
        )
        == [[(split, branch)] for branch in sorted(flow.splits[split].branches)]
        for split, sync in joined_by.items()
    )
