"""Fuzzes the parser, linter, formatter and importers for thirteen minutes.

Each input is a mutated example from docs/ or examples/. It may be refused, but only with a
diagnostic: a traceback, a crash or a hang is a finding, and is saved with the results.
"""

import json
import multiprocessing
import random
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness import Bench

from gndsl_compiler.diagnostics import SpecError
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats import export
from gndsl_compiler.formats.importing import import_formula, import_text
from gndsl_compiler.lint import lint_checked, lint_text
from gndsl_compiler.model import check_text, parse_net
from gndsl_compiler.syntax.formatter import format_text
from gndsl_compiler.targets import compile_net

ROOT = Path(__file__).parent.parent
# Each kind of input, and how many rounds it gets.
ROUNDS = {"spec": 30, "rm": 10, "goal-net": 8, "qrm": 12, "ltl": 9, "hoa": 9}
SECONDS_A_ROUND = 10
SECONDS_AN_INPUT = 10
# Inputs grow to this size at most. The tests cover the stated limits, which are far larger.
LONGEST = 100_000

TOKEN = re.compile(r'"[^"\n]*"|\w+(?:\.\d+)?|->|[<>=!]=|\s+|.')
ODD_WORDS = [
    *"(){}[]|&*!,;:#=.'\"\\\n\t\r\0\ufeff\u2028\u0301\u00b2\u0663",
    *("->", "..", "start", "end", "null", "not ", "prev(", "steps", "True", "False", "鍵"),
    *("0", "-1", "0.1", "9999", "1e308", "-1e308", "1e-320", "1e999", "nan", "9" * 5000),
]
ODD_VALUES: list[Any] = [None, True, -1, 0, 1, 10**30, 1e308, float("nan"), "", "\ud800", "\n", []]
FORMULAS = [
    "!a U (b & (!c U (d & F e)))",
    'GF(a & X b) & G(c -> F[0:3] "x > 1") & G !d',
    "((a | b) => F(e & F f)) U (h <-> X[2] i) && (a W b)",
    "F(when xor agent) & G(a R !b)  # a comment",
]
AUTOMATA = [
    'HOA: v1 States: 3 Start: 0 AP: 2 "a" "b" Alias: @a 0 & !1 Acceptance: 2 Fin(0) & Inf(!1)\n'
    '--BODY--\nState: 0 "one" {0} [@a] 0 [1] 1 /* on */\nState: 1 1 2 2 1\nState: [t] 2 2\n--END--',
    'HOA: v1 Start: 0 Start: 1 AP: 2 "a" "b" Acceptance: 2 Inf(0) & Inf(1) properties: weak\n'
    "--BODY--\nState: 0 [t] 0 [0] 1\nState: 1 [1 | !0] 2\nState: 2 [t] 2 {0 1}\n--END--",
]


def samples() -> dict[str, list[str]]:
    blocks = [
        block
        for page in sorted((ROOT / "docs").glob("*.md"))
        for block in re.findall(r"(?ms)^```\w[^\n]*\n(.*?)^```", page.read_text(encoding="utf-8"))
    ]
    blocks += [path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("examples/*.gnet"))]
    specs = [block for block in blocks if re.search(r"(?m)^(net|goal) ", block)]
    nets = [net for text in specs if (net := check_text(text).net) and len(net.goals) <= 8]
    machines = [compile_net(net, "qrm") for net in nets]
    texts = [block for block in blocks if block.startswith("0 # initial state\n")]
    formulas = re.findall(r"`([^`]*\b[FGXU]\b[^`]*)`", (ROOT / "docs/ltl.md").read_text("utf-8"))
    formulas += FORMULAS
    imported = [compile_net(parse_net(import_formula(formula)), "qrm") for formula in FORMULAS]
    return {
        "ltl": formulas,
        "hoa": [export(machine, "hoa") for machine in imported] + AUTOMATA * 5,
        "spec": specs,
        "rm": texts + [_random_text_machine(random.Random(seed)) for seed in range(20)],
        "goal-net": [block for block in blocks if "goal_selection_options" in block],
        "qrm": [machine.to_json() for machine in machines],
    }


def _random_text_machine(rng: random.Random) -> str:
    lines = ["0", str(rng.sample(range(1, 6), rng.randrange(3)))]
    for _ in range(rng.randint(1, 25)):
        literals = [rng.choice(["", "!"]) + letter for letter in rng.sample("abcdef", 3)]
        formula = literals[0] + "".join(rng.choice("&&|") + one for one in literals[1:])
        reward = f"ConstantRewardFunction({rng.choice([0, 0, 1, -0.5])})"
        reward = rng.choice([reward] * 4 + ["RewardControl()", "RewardForward()"])
        lines.append(f"({rng.randrange(5)},{rng.randrange(6)},'{formula}',{reward})")
    return "\n".join(lines)


def mutate_text(text: str, other: str, rng: random.Random) -> str:
    by_line = rng.random() < 0.25
    parts, donor = (
        one.splitlines(True) if by_line else TOKEN.findall(one) for one in (text, other)
    )
    if not parts:
        return other
    at = rng.randrange(len(parts))
    stop = at + rng.choice([1, 1, 1, 2, 5])
    match rng.randrange(10):
        case 0:
            del parts[at:stop]
        case 1:
            parts[at:stop] *= rng.choice([2, 2, 3, 60, 2000])
        case 2:
            parts.insert(at, rng.choice(donor))
        case 3:
            parts[at : rng.choice([at, stop])] = [rng.choice(ODD_WORDS)]
        case 4 if rng.random() < 0.2:
            del parts[at:]
        case _:
            # A word for a word, or a sign for a sign, often still parses and so reaches further.
            at = rng.choice([i for i, one in enumerate(parts) if one.strip()] or [at])
            pool = [one for one in parts + ODD_WORDS if _sort(one) == _sort(parts[at])]
            parts[at] = rng.choice(pool)
    return "".join(parts)[:LONGEST]


def _sort(token: str) -> tuple[bool, ...]:
    first = token[0]
    return first.isupper(), first.islower(), first.isdigit(), first.isspace(), first == '"'


def mutate_json(text: str, rng: random.Random) -> str:
    """Changes values and keeps the syntax, to get past the JSON parser."""

    def slots(value: Any) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, dict | list):
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                yield value, key
                yield from slots(value[key])

    data = json.loads(text)
    found = list(slots(data))
    if found:
        owner, key = rng.choice(found)
        alike = [one[other] for one, other in found if other == key or rng.random() < 0.02]
        value = json.loads(json.dumps(rng.choice(rng.choice([alike, alike, ODD_VALUES]))))
        if (roll := rng.random()) < 0.1:
            del owner[key]
        elif roll < 0.4 and isinstance(owner[key], list):
            owner[key].append(rng.choice([value, *owner[key], *map(str, data)]))
        else:
            owner[key] = value
    return json.dumps(data)


def mutant(pool: list[str], rng: random.Random) -> str:
    text = rng.choice(pool)
    keep_syntax = text.startswith("{") and rng.random() < 0.8
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        text = mutate_json(text, rng) if keep_syntax else mutate_text(text, rng.choice(pool), rng)
    return text


def attempt(kind: str, text: str, file: str) -> bool:
    """Whether the input was accepted. Anything that this raises is a finding."""
    if kind != "spec":
        try:
            import_text(text, f"fuzzed.{kind}", lint=lint_text).encode()
        except GndslError as error:
            # What these two write must load, unless it is too large.
            wrote_badly = "valid spec" in str(error) and "limit" not in str(error)
            assert not (wrote_badly and kind in ("ltl", "hoa")), error
            return False
        return True
    checked = check_text(text, file)
    for diagnostic in lint_checked(checked):
        diagnostic.render()
    try:
        formatted = format_text(text, file)
    except SpecError:
        return False
    assert format_text(formatted, file) == formatted, "the formatter is not stable"
    return checked.net is not None


def serve(pipe: Connection, folder: str) -> None:
    pipe.send("ready")
    while True:
        kind, text = pipe.recv()
        try:
            pipe.send(attempt(kind, text, str(Path(folder, "fuzzed.gnet"))))
        except Exception:
            pipe.send(traceback.format_exc(limit=-4))


def fuzz(kind: str, pool: list[str], seed: int, seconds: float) -> dict[str, Any]:
    """One round. It runs in a process of its own, so that a hang or a crash can be reported."""
    rng, context = random.Random(f"{kind} {seed}"), multiprocessing.get_context("spawn")
    result: dict[str, Any] = {"inputs": 0, "accepted": 0, "slowest": 0.0, "findings": []}
    with tempfile.TemporaryDirectory() as folder:
        pipe, far_end = context.Pipe()
        worker = context.Process(target=serve, args=(far_end, folder), daemon=True)
        worker.start()
        far_end.close()
        pipe.recv()
        until, alive = time.perf_counter() + seconds, True
        while alive and time.perf_counter() < until:
            text, began = mutant(pool, rng), time.perf_counter()
            pipe.send((kind, text))
            try:
                alive = pipe.poll(SECONDS_AN_INPUT)
                answer = pipe.recv() if alive else f"no answer in {SECONDS_AN_INPUT} s"
            except EOFError:
                alive, answer = False, "the process died"
            result["inputs"] += 1
            result["accepted"] += answer is True
            result["slowest"] = max(result["slowest"], time.perf_counter() - began)
            if isinstance(answer, str):
                result["findings"].append({"problem": answer, "input": text})
        worker.kill()
        worker.join()
    return result


def main() -> None:
    bench, pools = Bench("fuzz", __doc__), samples()
    findings: dict[str, str] = {}
    seconds = 2 if bench.quick else SECONDS_A_ROUND
    for kind, count in ROUNDS.items():
        rounds = [
            bench.measure(f"{kind} {seed}", partial(fuzz, kind, pools[kind], seed, seconds))
            for seed in range(1 if bench.quick else count)
        ]
        found = [finding for one in rounds for finding in one["findings"]]
        bench.report(f"{kind}: inputs", sum(one["inputs"] for one in rounds))
        bench.report(f"{kind}: accepted", sum(one["accepted"] for one in rounds))
        bench.report(f"{kind}: slowest input, seconds", max(one["slowest"] for one in rounds))
        bench.report(f"{kind}: tracebacks, crashes and hangs", len(found), most=0)
        findings |= {finding["problem"]: finding["input"] for finding in found}
    for problem, text in findings.items():
        print(f"\n{problem}\nfrom {text[:500]!a}")
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
