"""On random nets, the oracle, the step rule, the reward machine and the abstract MDP agree."""

import pytest

from gndsl_compiler.model import parse_net
from gndsl_compiler.targets import compile_net
from tests.support.agreement import check_diff, check_every_trace, check_machine, check_traces
from tests.support.random_nets import mutant, random_spec, random_trace, to_text


@pytest.mark.parametrize("seed", range(40))
def test_random_traces_with_arithmetic(seed):
    spec = random_spec(seed, size=7, arithmetic=True)
    assert check_traces(spec, [random_trace(spec, 10 * seed + n, 20) for n in range(5)]) >= 5


@pytest.mark.parametrize("seed", range(100, 170))
def test_every_trace_of_flags(seed):
    assert check_every_trace(random_spec(seed, size=7)) >= 16


@pytest.mark.parametrize("seed", range(400, 450))
def test_random_traces_with_prerequisites_amounts_and_sets(seed):
    spec = random_spec(seed, size=5, arithmetic=True, after=seed % 5, amounts=True, sets=seed % 2)
    assert check_traces(spec, [random_trace(spec, 10 * seed + n, 15) for n in range(4)]) >= 4


@pytest.mark.parametrize("seed", [*range(500, 560), 1264])
def test_every_trace_with_prerequisites(seed):
    spec = random_spec(seed, size=5 if seed < 1000 else 8, after=True, amounts=seed % 2)
    assert check_every_trace(spec) >= 16
    check_machine(compile_net(parse_net(to_text(spec)), "qrm"))


@pytest.mark.parametrize("seed", range(200, 280))
def test_the_machine_is_deterministic_complete_and_minimal(seed):
    spec = random_spec(seed, size=4 if seed % 4 == 0 else 7, arithmetic=seed % 4 == 0)
    check_machine(compile_net(parse_net(to_text(spec)), "qrm"))


@pytest.mark.parametrize(("flags", "arithmetic", "count"), [(4, False, 80), (1, True, 25)])
def test_diff_agrees_with_brute_force(flags, arithmetic, count):
    specs = [random_spec(seed, size=4, flags=flags, arithmetic=arithmetic) for seed in range(count)]
    lengths = {check_diff(spec, mutant(spec, seed)) for seed, spec in enumerate(specs)}
    assert {None, 1, 2, 3} <= lengths


def test_diff_agrees_with_brute_force_on_prerequisites_and_amounts():
    specs = [random_spec(seed, size=3, flags=3, after=True, amounts=seed % 2) for seed in range(40)]
    lengths = {check_diff(spec, mutant(spec, seed)) for seed, spec in enumerate(specs)}
    assert {None, 1, 2} <= lengths


@pytest.mark.parametrize("seed", range(300, 330))
def test_the_text_of_a_guard_means_what_its_formula_does(seed):
    text = to_text(random_spec(seed, size=5, arithmetic=True))
    machine = compile_net(parse_net(text), "qrm")
    ways = [way for state in machine.states for way in state.transitions]
    extra = "".join(f"candidate C{n} when {way.guard}\n" for n, way in enumerate(ways))
    parsed = [candidate.when for candidate in parse_net(text + extra).candidates]
    assert parsed == [way.formula.expr(machine.propositions) for way in ways]
