"""Automata come in as their tools write them, go out, and come back alike."""

import random
from dataclasses import replace

import pytest

from gndsl_compiler.diff import Alike, compare
from gndsl_compiler.formats import FormatError
from gndsl_compiler.formats.importing import import_formula, import_text
from gndsl_compiler.model import parse_net
from tests.formats.loaders import HoaAutomaton, exported, gndsl
from tests.support.formulas import PUBLISHED, net_steps, random_case, to_text
from tests.support.oracle import Oracle
from tests.support.random_nets import random_spec, random_trace
from tests.support.random_nets import to_text as spec_text

UNTIL = "State: 0 [!0&!1] 0 [1] 1 State: 1 {0} [t] 1"


def hoa(body, acceptance="1 Inf(0)", headers="Start: 0"):
    return (
        f'HOA: v1\nAP: 2 "a" "b"\n{headers}\nAcceptance: {acceptance}\n--BODY--\n{body}\n--END--\n'
    )


def alike(one, other):
    return compare(parse_net(one), parse_net(other)) == Alike()


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("!a U b", hoa(UNTIL)),
        ("!a U b", hoa('State: 4 "done" [t] 4 {0} State: 7 [1] 4 [!(0|1)] 7', headers="Start: 7")),
        ("!a U b", hoa("State: 0 0 2 1 1 State: 1 {0} 1 1 1 1 State: 2 2 2 2 2")),
        ("!a U b", hoa("State: 0 {0} [!0&!1] 0 [1] 1 State: 1 [t] 1", "1 Fin(0)")),
        ("!a U b", hoa("State: 0 {0} [!0&!1] 0 [1] 1 State: 1 [t] 1", "1 Inf(!0)")),
        ("!a U b", hoa("State: 0 {0} [!0&!1] 0 [1] 1 State: 1 {1} [t] 1", "2 Fin(0) & Inf(1)")),
        (
            "!a U b",
            "/* first */ "
            + hoa(
                "State: 0 /* a /* nested */ comment */ [@wait] 0 [!!@b] 1 State: 1 {0} [t] 1",
                headers='name: "/* \\" */\n" tool: "any" "1.0" States: 2 Start: 0\nAlias: @b 1\n'
                "Alias: @wait !0 & !@b\nacc-name: Buchi properties: a-b c\n"
                "spot.highlight.states: 1 2",
            ),
        ),
        (
            "!a U b",
            hoa("State: [!0] 0 0 1 State: [1] 1 2 State: [t] 2 {0} 2", headers="Start: 0 Start: 1"),
        ),
        ("F(a & X b)", hoa("State: 0 [t] 0 [0] 1 State: 1 [1] 2 State: 2 {0} [t] 2")),
        ("F a & G !b", hoa("State: 0 [!0&!1] 0 [0&!1] 1 State: 1 {0} [!1] 1")),
        ("G !a", hoa("State: 0 [!0] 0", "0 t")),
        ("G !a", hoa("State: 0 {0} [!0] 0")),
        ("G a | G b", hoa("State: 0 [0] 0 State: 1 [1] 1", "0 t", "Start: 0 Start: 1")),
        ("a W b", hoa("State: 0 [0&!1] 0 [1] 1 State: 1 [t] 1", "0 t")),
        ("GF a", hoa("State: 0 [0] 1 [!0] 0 State: 1 {0} [0] 1 [!0] 0")),
        ("GF a", hoa("State: 0 [0] 0 {0} [!0] 0 {1}", "2 Inf(0) | Fin(1)")),
        (
            "GF a & GF b",
            hoa("State: 0 [!0&!1] 0 [0&!1] 0 {0} [!0&1] 0 {1} [0&1] 0 {0 1}", "2 Inf(0)&Inf(1)"),
        ),
        ("false", hoa("State: 0", "0 t")),
        ("false", hoa("", "0 f", "States: 0")),
        ("true", hoa("State: 0 [t] 0", "0 t")),
    ],
    ids=lambda value: value[-25:],
)
def test_an_automaton_imports_as_its_formula_does(formula, text):
    assert alike(import_text(text), import_formula(formula))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (hoa("State: 0 [t] 0 [0] 1 State: 1 {0} [0] 1"), 6, "not deterministic"),
        (hoa("State: 0 [0] 0 [!0] 0 {0}", "1 Fin(0)"), 4, "stop happening for ever"),
        (hoa("State: 0 {0} [!0] 0 [0] 1 State: 1 [!1] 1 [1] 2 State: 2 {0} [t] 2"), 4, "owe"),
        (hoa("State: 0 [t] 0&1"), 6, "alternating"),
        (hoa(UNTIL, headers="Start: 0&1"), 3, "alternating"),
        (hoa(UNTIL) * 2, 8, "a second automaton"),
        (hoa(UNTIL).replace("--END--", ""), 6, "`--END--` may be missing"),
        (hoa(UNTIL).replace("--END--", "--ABORT--"), 7, "gave up"),
        (hoa(UNTIL).replace("v1", "v2"), 1, "only version 1"),
        (hoa(UNTIL).replace('"b"', '"a"'), 2, "a name of its own"),
        (hoa(UNTIL).replace("AP: 2", "AP: 3"), 2, "names 2, not 3"),
        (hoa(UNTIL, headers="Start: 0 Weights: 1"), 3, "`Weights:` may change the meaning"),
        (hoa(UNTIL, headers="Start: 0 States: 1"), 6, "no state 1"),
        (hoa(UNTIL, headers="Start:"), 3, "one state's number"),
        (hoa(UNTIL, "1 Inf(1)"), 4, "no set 1"),
        (hoa(UNTIL, "1 Often(0)"), 4, "neither `Inf` nor `Fin`"),
        (hoa("State: 0 [2] 0"), 6, "`2` is not a proposition"),
        (hoa("State: 0 [@x] 0"), 6, "`@x` is not a proposition"),
        (hoa("State: 0 0 0 0"), 6, "an edge for every valuation"),
        (hoa("State: 0 State: 0"), 6, "listed twice"),
        (hoa("State: 0 /* /* */"), 7, "never closed"),
        ("HOA: v1 --BODY-- --END--", 1, "exactly one `Acceptance:`"),
        ("", 1, "begins with `HOA: v1`"),
        ("never { skip }", 1, "begins with `HOA: v1`"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_refusal_has_its_place_and_reason(text, line, words):
    with pytest.raises(FormatError) as refusal:
        import_text(text, "m.hoa")
    assert str(refusal.value).startswith(f"m.hoa:{line}:")
    assert words in str(refusal.value)


def test_formulas_come_back_alike():
    rng = random.Random(0)
    cases = [case for _ in range(40) if not (case := random_case(rng)).other]
    odd = 'F("x \\" > \\\\ */" & F when) & G !"/*"'
    for formula in [*PUBLISHED, odd, "G(a M a)", *(to_text(case.formula, rng) for case in cases)]:
        spec = import_formula(formula)
        assert alike(import_text(exported(spec, "hoa")), spec), formula


def test_the_export_follows_the_oracle():
    seen = set()
    for seed in range(40):
        spec = replace(random_spec(seed), step_terms=[], step=0)
        text = exported(spec_text(spec), "hoa")
        automaton, pays = HoaAutomaton(text), "gndsl-rounds" in text
        continuing = parse_net(spec_text(spec)).continuing
        for trace in (random_trace(spec, number) for number in range(8)):
            for step, got in zip(Oracle(spec).run(trace), automaton.run(trace), strict=False):
                accepts = step.status == "succeeded"
                accepts |= continuing and step.status == "running" and (step.reward > 0 or not pays)
                assert got == (accepts, step.status != "running" and step.status), text
                seen.add(got)
    assert len(seen) == 4


def test_the_command_says_that_rewards_are_lost_and_names_flags_by_their_facts(tmp_path):
    spec = 'net N; space { k: bool from "has(key)"; n: int }; start -> A -> end\n'
    spec += "goal A when k and n > 2"
    (tmp_path / "n.gnet").write_text(spec)
    plain = gndsl("compile", tmp_path / "n.gnet", "--target", "qrm", "--format", "hoa")
    assert plain.stderr == ""
    back = parse_net(import_text(plain.stdout))
    assert list(net_steps(back, [["n > 2"], ["has(key)", "n > 2"]]))[-1] == (1, "succeeded")
    (tmp_path / "n.gnet").write_text(spec + " reward 2")
    paying = gndsl("compile", tmp_path / "n.gnet", "--format", "hoa")
    assert "HOA has no rewards" in paying.stderr
    assert "/* pays 3 */" in paying.stdout
