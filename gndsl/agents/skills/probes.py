"""Random nets that a world's effects allow, by which skills are validated."""

import numpy as np

from gndsl.agents.skills.effects import Effects, Operator
from gndsl.agents.skills.vocabulary import Vocabulary
from gndsl.mdp.literals import members, union
from gndsl_compiler.formats.spec_text import quoted
from gndsl_compiler.model import parse_net
from gndsl_compiler.targets import gnet

FLOWS = {
    1: ["G0"],
    2: ["G0 -> G1", "G0 & G1"],
    3: ["G0 -> G1 -> G2", "G0 & G1 -> G2", "G0 -> G1 & G2", "G0 | G1 -> G2"],
}
LONGEST_WALK = 24


def random_nets(vocabulary: Vocabulary, effects: Effects, count: int) -> list[gnet.GNetPlan]:
    """Each has up to three goals that a random walk met in turn, and a guard that it kept."""
    rng, operators = np.random.default_rng(0), effects.operators()
    usual, nets = union(effects.starts), []
    for _ in range(count):
        start = effects.starts[rng.integers(len(effects.starts))] if effects.starts else 0
        goals, passed = _walk(rng, start, operators, usual)
        # With nothing done as yet, something that is still to be done.
        unseen = [*members(((1 << vocabulary.size) - 1) & ~start)]
        goals = goals or [unseen[rng.integers(len(unseen))]]
        spare = [*members(effects.made & ~usual & ~passed)]
        guard = [spare[rng.integers(len(spare))]] if spare else []
        flows = FLOWS[len(goals)]
        nets.append(_net(vocabulary, goals, guard, flows[rng.integers(len(flows))]))
    return nets


def _walk(
    rng: np.random.Generator, label: int, operators: list[Operator], usual: int
) -> tuple[list[int], int]:
    """The literals that it made true and that no start has; and all that held on the way."""
    met, passed = list[int](), label
    for _ in range(LONGEST_WALK):
        usable = [one for one in operators if not (one.needs | one.usually_needs) & ~label]
        if not usable:
            break
        taken = usable[rng.integers(len(usable))]
        met += [*members(taken.adds & ~passed & ~usual)][:1]
        label = label & ~taken.deletes | taken.adds
        passed |= label
        if taken.ends or len(met) == max(FLOWS):
            break
    return met, passed


def _net(vocabulary: Vocabulary, goals: list[int], guard: list[int], flow: str) -> gnet.GNetPlan:
    half = len(vocabulary.atoms)

    def test(literal: int) -> str:
        return f"{'not ' * (literal >= half)}p{literal % half}"

    atoms = sorted({literal % half for literal in goals + guard})
    lines = [
        "net Validation" + "".join(f" avoid {test(one)}" for one in guard),
        *(f"space {{ p{atom}: bool from {quoted(vocabulary.names[atom])} }}" for atom in atoms),
        *(f"goal G{number} when {test(one)}" for number, one in enumerate(goals)),
        f"start -> {flow} -> end",
    ]
    return gnet.build(parse_net("\n".join(lines)))
