import random

import pytest

from gndsl_compiler.plan import Expr
from gndsl_compiler.semantics.solver import Solver, plain_value
from tests.support.specs import one_goal


def ask(predicate):
    net = one_goal(predicate)
    return net, Solver(net.space), net.predicates[0]


@pytest.mark.parametrize(
    "predicate",
    [
        "n > 1 and n < 2",
        "u < v and v < u",
        "steps < 1",
        "n % 3 == 3 or n % -3 > 0 or u % 0.5 < 0",
        "n == -7 and (n // 2 != -4 or n // -2 != 3 or n / 2 != -3.5)",
        "not exists(p) and (near(agent, p, 9) or p != q or p.x >= 0)",
        "colour != red and colour != green and colour != blue",
        "colour == wanted and colour == red and wanted == blue",
        "near(agent, (0, 0), 1) and near(agent, (2, 0), 1)",
        "near(agent, p, 1) and near(agent, q, 1) and not near(p, q, 2)",
        "distance(p, q) < 0 or distance(r, r) > 0",
        "agent == p and agent.x != p.x",
        "prev(n > 1) and prev(n) < 1",
        "min(n, m) > max(n, m) or abs(u) < 0",
        "(a == b) and (a != b)",
    ],
)
def test_impossible(predicate):
    _, solver, expr = ask(predicate)
    assert solver.possible(expr) == "impossible"


@pytest.mark.parametrize(
    "predicate",
    [
        "u > 1 and u < 2",
        "not (n < 1) and not (n >= 1)",
        "u * 3 > 1 and u * 3 < 1.01",
        "agent == p and agent.heading > 1 and p != q",
        "near(agent, p, 1.5) and not near(agent, p, 1.4) and r.z < -2",
        "distance(agent, p) == 1.5",
        "distance(agent, (3, 4)) == 1.5",
        "distance(agent, p) + distance(agent, q) < 1 and p != q",
        "colour != red and colour != wanted and wanted == green",
        "n > prev(n) + 5 and prev(prev(a)) and not prev(a) and steps == 3",
        "agent != prev(agent) and prev(colour) == blue",
    ],
)
def test_a_solution_replays(predicate):
    net, solver, expr = ask(predicate)
    waiting = Expr("not", "bool", (expr,))
    length = 3 if "prev" in predicate else 1
    verdict, steps = solver.trace([waiting] * (length - 1) + [expr])
    assert verdict == solver.possible(expr) == "possible"
    progress, plain = net.start(), {one.name: plain_value(one) for one in net.space}
    assert [progress.step(plain | step).status for step in steps][-1] == "succeeded"


def test_prev_is_absent_at_the_start_of_a_trace_but_not_of_every_episode():
    _, solver, expr = ask("prev(a) and steps == 1")
    assert (solver.trace([expr]).verdict, solver.possible(expr)) == ("impossible", "possible")


def test_a_spent_budget_gives_unknown():
    net, _, expr = ask("n * n * n + m * m * m + steps * steps * steps == 33")
    assert Solver(net.space, budget=1000).possible(expr) == "unknown"


def random_number(rng, depth):
    if not depth:
        return rng.choice(["n", "m", "u", "p.x", "steps", "prev(n)", "2", "0.5"])
    a, b = (random_number(rng, rng.randrange(depth)) for _ in range(2))
    divisor = rng.choice(["2", "-4", "0.5"])
    forms = [f"({a} {sign} {b})" for sign in "+-*"] + [f"min({a}, {b})", f"max({a}, {b})"]
    return rng.choice([*forms, f"abs({a})", *(f"({a} {s} {divisor})" for s in ("/", "//", "%"))])


@pytest.mark.parametrize("seed", range(60))
def test_the_solver_computes_what_the_step_rule_does(seed):
    rng = random.Random(seed)
    sign = rng.choice(["<", "<=", "==", "!=", ">", ">="])
    predicate = f"steps == 2 and {random_number(rng, 2)} {sign} {random_number(rng, 2)}"
    whole = [None, -3, -2, -1, 0, 1, 2, 3, 4, 5]
    n, m, before = (rng.choice(whole) for _ in range(3))
    step = {"n": n, "m": m, "u": rng.randint(-9, 9) / 4, "p": [rng.randint(-4, 4) / 2, 0]}
    fixed = {"n": n, "m": m, "prev(n)": before, "u": step["u"], "p.x": step["p"][0]}
    given = [f"not exists({k})" if v is None else f"{k} == {v}" for k, v in fixed.items()]
    progress = one_goal(predicate).start()
    progress.step({"n": before})
    holds = progress.step(step).status == "succeeded"
    _, solver, expr = ask(" and ".join([predicate, *given]))
    assert solver.possible(expr) == ("possible" if holds else "impossible")


SETS = "space { p, q: point; s, t: point[4] }"


@pytest.mark.parametrize(
    ("predicate", "verdict"),
    [
        ("near(p, s, 1) and near(q, s, 1) and not near(p, q, 5) and count(s) == 2", "possible"),
        ("p == s and q == s and p != q and count(s) == 1", "impossible"),
        ("p == s and q != s and count(s) == 4", "possible"),
        ("p == s and p != s", "impossible"),
        ("p == s and not near(p, s, 1)", "impossible"),
        ("p == s and p == t and distance(s, t) > 0", "impossible"),
        ("distance(s, t) == 2 and p == s and q == t", "possible"),
        ("not exists(s) and count(s) == 0", "possible"),
        ("not exists(s) and distance(p, s) >= 0", "impossible"),
        ("not (count(s) >= 0)", "possible"),
        ("count(s) > 4 or count(s) < 0", "impossible"),
    ],
)
def test_sets(predicate, verdict):
    net = one_goal(predicate, space=SETS)
    answer = Solver(net.space).trace(net.predicates)
    assert answer.verdict == verdict
    plain = {one.name: plain_value(one) for one in net.space}
    assert all(net.start().step(plain | step).status == "succeeded" for step in answer.steps)
