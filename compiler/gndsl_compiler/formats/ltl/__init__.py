"""Translates a formula of linear temporal logic into a spec.

A formula is taken as a conjunction of three kinds of part: tasks (co-safe), rules (safe), and `G`
of a task, which recurs. Tasks that cannot spoil one another become concurrent branches, so that
`F a & F b & F c` is three goals and not eight states.
"""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx

from gndsl_compiler.formats import Tell, untold
from gndsl_compiler.formats.ltl.progression import Progression
from gndsl_compiler.formats.ltl.syntax import parse
from gndsl_compiler.formats.ltl.terms import WAITING, Term, subterms
from gndsl_compiler.formats.monitors import spec
from gndsl_compiler.formats.monitors.alphabet import Alphabet
from gndsl_compiler.formats.monitors.monitor import Monitor
from gndsl_compiler.formats.reading import MarkedError, Source
from gndsl_compiler.semantics.symbolic_logic import Guard


class _Parts(NamedTuple):
    tasks: list[Term]
    rules: list[Term]
    # What stands under each `G` that recurs.
    again: list[Term]


def write(text: str, file: str, name: str, tell: Tell = untold) -> str:
    """The spec for a formula. `importing.import_formula` also checks it, and words the limits."""
    source = Source(text, file, "LTL")
    formula, propositions, notes = parse(source)
    tasks, rules, again = _parts(source, formula)
    alphabet = Alphabet(propositions)
    progression = Progression(alphabet, [*tasks, *rules, *again])
    invariants = [rule for rule in rules if rule.op == "G" and not rule.args[0].temporal]
    avoid = ~alphabet.joined(True, (progression.guard(rule.args[0]) for rule in invariants))
    # A round of plain `F`s leaves nothing unfinished, so it is a task that starts again.
    plain_rounds = not tasks and all(term.op == "F" for term in again)
    branches = []
    if rules == invariants and (plain_rounds or not again):
        branches = _branches(progression, tasks + again, rules, avoid)
    if again and len(branches) < 2:
        branches = [progression.rounds(tasks, rules, again)]
    elif not branches:
        branches = [progression.task(tasks, rules) if tasks else progression.rule(rules)]
    kind: spec.Kind = "rounds" if again else "plain"
    kind = "task and rule" if tasks and rules and not again else kind
    task = spec.Task(name, alphabet, branches, kind, avoid)
    return spec.write(task, [line.strip() for line in text.split("\n")], notes, tell)


def _parts(source: Source, formula: Term) -> _Parts:
    parts = _Parts([], [], [])
    for term in formula.args if formula.op == "and" else [formula]:
        if not term.lasts:
            parts.tasks.append(term)
        elif not term.waits:
            parts.rules.append(term)
        elif term.op == "G" and not term.args[0].lasts:
            parts.again.append(term.args[0])
        else:
            raise _refusal(source, term)
    return parts


def _refusal(source: Source, term: Term) -> MarkedError:
    for part in subterms([term]):
        # `(G a) U b` is left to the other reason: it does not wait for what lasts.
        if part.op in WAITING and part.args[0 if part.op == "M" else -1].lasts:
            return source.error(
                part.token,
                "this waits for something to hold for ever, as `FG a` does. No step can show that"
                " it has begun to, so a net has no step on which to succeed or pay",
                "ask for it again and again (`GF a`), for some steps (`F G[0:9] a`),"
                " or from the start (`F a & G !b`)",
            )
    return source.error(
        term.token,
        "this puts something that must come and something that may last for ever under one"
        " operator, as `F a | G b` does. A net cannot tell an endless episode that satisfies it"
        " from one that does not",
        "join tasks (`F`, `U`), rules (`G`, `W`, `R`) and `G` of a task only with an outermost `&`",
    )


def _branches(
    progression: Progression, tasks: Sequence[Term], invariants: Sequence[Term], avoid: Guard
) -> list[Monitor]:
    """Monitors for groups of tasks, such that the whole is lost only when one of them is.

    A task that only `avoid` can fail can be done after all the others. Those that can fail
    otherwise are grouped with all that they share a proposition with, also through an invariant.
    """
    alone = {task: progression.task([task], invariants) for task in tasks}
    fragile = [task for task in tasks if alone[task].can_fail(~avoid)]
    reads = {
        term: {part.name for part in subterms([term]) if part.name}
        for term in (*tasks, *invariants)
    }
    # Beside a task that dictates the first steps, another would have goals that cannot be reached.
    dictated = {name for task in fragile if not alone[task].can_wait for name in reads[task]}
    sharing: nx.Graph[Term | str] = nx.Graph()
    for term in (*fragile, *invariants, *(task for task in tasks if reads[task] & dictated)):
        nx.add_star(sharing, [term, *reads[term]])
    group_of = {
        term: index
        for index, terms in enumerate(nx.connected_components(sharing))
        for term in terms
    }
    groups: dict[int | Term, list[Term]] = {}
    for task in tasks:
        groups.setdefault(group_of.get(task, task), []).append(task)
    monitors = [
        progression.task(group, invariants) if group[1:] else alone[group[0]]
        for group in groups.values()
    ]
    hopeless = [one for one in monitors if one.hopeless]
    return hopeless[:1] or [one for one in monitors if not one.done_at_once(~avoid)] or monitors[:1]
