"""Bounded model checking (Biere and others, 1999), which is exact where the search is not.

The solver is asked about all traces of one length, then of the next.
"""

import z3

from gndsl_compiler.diff.product import Pair, Product
from gndsl_compiler.semantics.solver import Answer, Solver
from gndsl_compiler.semantics.solver_terms import Term

MAX_LENGTH = 256
MAX_EDGES = 20_000


def shortest_trace(product: Product, solver: Solver, at_least: int, reset: bool) -> Answer:
    """A shortest trace on which the specs differ, given that none is shorter than `at_least`.

    With `reset`, the answer begins with the state at reset, which counts as no step.
    """
    encoding, anything = solver.encoding(first=0 if reset else 1), product.propositions.true
    reached: dict[Pair, Term] = {product.start: z3.BoolVal(True, solver.context)}
    edges = 0
    for step in range(MAX_LENGTH):
        ways: dict[Pair | None, list[Term]] = {}
        for pair, here in reached.items():
            for edge in product.edges(pair, anything):
                taken = z3.And(here, encoding.truth(edge.guard, step + reset))
                ways.setdefault(edge.to, []).append(taken)
                edges += 1
            if edges > MAX_EDGES:
                return Answer("unknown")
        if None in ways and step + 1 >= at_least:
            answer = solver.solve(encoding, [z3.Or(ways[None])], step + 1 + reset)
            if answer.verdict != "impossible":
                return answer
        reached = {pair: z3.Or(terms) for pair, terms in ways.items() if pair is not None}
        # Every episode may be over by now, as with a deadline. Asking seldom keeps that cheap.
        if not reached or (step + 1).bit_count() == 1:
            running = z3.Or(*reached.values(), solver.context)
            if solver.check([running, *encoding.facts])[0] == "impossible":
                return Answer("impossible")
    return Answer("unknown")
