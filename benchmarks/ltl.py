"""Checks imported formulas against a direct evaluation, and times imports and refusals.

Times are CPU seconds of a whole `gndsl import`, start-up included.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Bench

from gndsl_compiler.formats.importing import import_formula
from gndsl_compiler.lint import lint_text

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.formulas import PUBLISHED, check_formula

BATCH, WORDS = 100, 20


def each(pattern: str, count: int, sign: str) -> str:
    return f" {sign} ".join(pattern.format(n=n, m=n + 1) for n in range(count))


def automaton(names: int, body: str, acceptance: str = "1 Inf(0)") -> str:
    letters = each('"p{n}"', names, "")
    return (
        f"HOA: v1 Start: 0 AP: {names} {letters} Acceptance: {acceptance} --BODY-- {body} --END--"
    )


OVERSIZED = {
    "long.ltl": each("F p{n}", 200_000, "&"),
    "deep.ltl": "X[999999999] a",
    "subsets.ltl": f"F(a & {each('F p{n}', 40, '&')})",
    "choices.ltl": each("F(a{n} & F b{n})", 40, "|"),
    "memory.ltl": "F(a & X[40] b)",
    "chain.ltl": each("F(p{n}", 600, "&") + ")" * 600,
    "untils.ltl": each("(!a{n} U (b{n}", 300, "&") + "))" * 300,
    "linked.ltl": each("(!p{n} U p{m})", 500, "&"),
    "responses.ltl": each("G(a{n} -> F b{n})", 40, "&"),
    "parity.ltl": f"F({each('p{n}', 500, 'xor')})",
    "order.ltl": f"F({each('a{n}', 40, '&')}) & F({each('(a{n} & b{n})', 40, '|')})",
    "long.hoa": automaton(1, each("State: {n} [0] {m}", 200_000, "")),
    "states.hoa": automaton(1, each("State: {n} {{0}} [0] {m} [!0] 0", 5_500, "")),
    "subsets.hoa": automaton(
        1,
        "State: 0 [t] 0 [0] 1 "
        + " ".join(f"State: {n} [t] {n + 1}" for n in range(1, 40))
        + " State: 40 [0] 41 State: 41 {0} [t] 41",
    ),
    "marks.hoa": automaton(
        40, "State: 0 " + each("[{n}] 0 {{{n}}}", 40, ""), "40 " + each("Inf({n})", 40, "&")
    ),
}


def agreement(first: int, count: int) -> dict[str, int]:
    counts = {"carried": 0, "refused": 0, "wrong": 0}
    for seed in range(first, first + count):
        try:
            counts["refused" if check_formula(seed, WORDS) is None else "carried"] += 1
        except AssertionError as error:
            print(error)
            counts["wrong"] += 1
    return counts


def run_import(name: str, text: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text, encoding="utf-8")
        command = [sys.executable, "-m", "gndsl", "import", str(Path(folder, name))]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        with child.stderr as stream:
            said = stream.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    return {
        "seconds": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)),
        "imported": status == 0,
        "refused": status != 0 and "limit of" in said and "Traceback" not in said,
    }


def main() -> None:
    bench = Bench("ltl", __doc__)
    batches = [
        bench.measure(f"formulas {first}", partial(agreement, first, BATCH))
        for first in range(0, BATCH if bench.quick else 2_100, BATCH)
    ]
    carried, refused, wrong = (sum(one[key] for one in batches) for key in batches[0])
    bench.report(f"random formulas that agree on {WORDS} words each", carried, least=2_000)
    bench.report("random formulas that need more than a net", refused)
    bench.report("random formulas that disagree", wrong, most=0)

    published = PUBLISHED[:2] if bench.quick else PUBLISHED
    runs = [bench.measure(one, partial(run_import, "task.ltl", one)) for one in published]
    findings = [finding for one in published for finding in lint_text(import_formula(one))]
    bench.report("published formulas: not imported", sum(not r["imported"] for r in runs), most=0)
    bench.report("published formulas: slowest, seconds", max(r["seconds"] for r in runs), most=1)
    bench.report("published formulas: findings of the linter", len(findings), most=0)

    for name, text in list(OVERSIZED.items())[: 2 if bench.quick else None]:
        run = bench.measure(name, partial(run_import, name, text))
        bench.report(f"oversized {name}: refused by a limit", run["refused"], least=1)
        bench.report(f"oversized {name}: seconds", run["seconds"], most=3)
        bench.report(f"oversized {name}: megabytes", run["megabytes"], most=500)
    bench.finish()


if __name__ == "__main__":
    main()
