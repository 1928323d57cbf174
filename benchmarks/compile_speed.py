"""How long `gndsl compile` takes on large specs, as a whole process and inside one."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Bench, time_command

from gndsl_compiler.model import parse_net
from gndsl_compiler.targets import TARGETS, compile_net


def spec(goals: int, flow: str, clauses: str = "when f{i}", features: str = "f{i}: bool") -> str:
    """`goals` goals joined by the operator `flow`. In the other texts, `{i}` is a goal's number."""
    numbers = range(goals)
    space = "\n".join(dict.fromkeys(line for i in numbers for line in _lines(features, i)))
    declared = "\n".join(f"goal G{i} {clauses.format(i=i)}" for i in numbers)
    joined = f" {flow} ".join(f"G{i}" for i in numbers)
    return f"net Large\nspace {{\n{space}\n}}\n{declared}\nstart -> {joined} -> end\n"


def _lines(features: str, number: int) -> list[str]:
    return features.format(i=number).split("; ")


def long_predicates(clauses: int) -> str:
    """Three goals, each with a predicate whose normal forms are both exponentially long."""
    space = "\n".join(f"a{i}, b{i}, c{i}: bool" for i in range(clauses))
    when = " or ".join(f"(a{i} and (b{i} or not c{i}))" for i in range(clauses))
    return spec(3, "&", f"when f{{i}} and ({when})", f"f{{i}}: bool; {space}")


# How goal number `i`, which is not the first, chooses what it comes after.
PREREQUISITES: dict[str, Callable[[int], list[int]]] = {
    "a chain": lambda i: [i - 1],
    "a tree": lambda i: [(i - 1) // 2],
    "a random graph": lambda i: random.Random(i).sample(range(i), min(i, 4)),
    "no order": lambda i: [],
}


def with_after(goals: int, before: Callable[[int], list[int]]) -> str:
    """`end` needs every goal whose number is even."""
    lines = ["net Large", f"space {{ {', '.join(f'f{i}' for i in range(goals))}: bool }}"]
    for i in range(goals):
        named = ", ".join(f"G{j}" for j in before(i)) if i else ""
        lines.append(f"goal G{i} when f{i} after {named or 'start'}")
    return "\n".join([*lines, f"end after {', '.join(f'G{i}' for i in range(0, goals, 2))}\n"])


GUARDED = "when f{i} avoid x{i} keep k{i}", "f{i}, x{i}, k{i}: bool"
# Shapes with no target of their own: name -> (size, size with --quick, the spec of a size)
SHAPES: dict[str, tuple[int, int, Callable[[int], str]]] = {
    "goals in a chain, all guarded": (1000, 20, lambda n: spec(n, "->", *GUARDED)),
    "goals in a chain, all alike": (1000, 20, lambda n: spec(n, "->", "when f", "f: bool")),
    "goals in a chain of `near`": (
        1000,
        20,
        lambda n: spec(n, "->", "when near(agent, ({i}, 2), 1.5)", "agent: pose"),
    ),
    "goals in a choice": (500, 20, lambda n: spec(n, "|", "when f{i} reward {i}")),
    "concurrent goals, all guarded": (8, 3, lambda n: spec(n, "&", *GUARDED)),
    "clauses in each predicate": (300, 20, long_predicates),
}


def in_process(text: str, target: str) -> float:
    """The least CPU seconds of three, from text to JSON, without start-up."""
    seconds = []
    for _ in range(3):
        began = time.process_time()
        compile_net(parse_net(text), target).to_json()
        seconds.append(time.process_time() - began)
    return min(seconds)


def refusal_names_limit(file: Path, target: str) -> bool:
    command = [sys.executable, "-m", "gndsl", "compile", str(file), "--target", target]
    return b"the limit of" in subprocess.run(command, capture_output=True).stderr


def main(bench: Bench, folder: Path) -> None:
    def saved(name: str, text: str) -> Path:
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    def timed(
        what: str, *arguments: str | Path, status: int = 0, most: float | None = None
    ) -> float:
        take = partial(time_command, arguments, status=status, repeats=1 if bench.quick else 5)
        seconds: float = bench.measure(what, take)
        bench.report(f"{what}, s", seconds, most=most)
        return seconds

    goals = 20 if bench.quick else 1000
    chains = {n: spec(n, "->") for n in (goals // 10, goals, goals * 10)}
    for target in ("qrm",) if bench.quick else TARGETS:
        whole, inner = [], []
        for n, text in chains.items():
            what, file = f"{n:,} goals in a chain to {target}", saved("chain.gnet", text)
            whole.append(timed(what, "compile", file, "-t", target, most=2 if n == goals else None))
            inner.append(bench.measure(f"{what} in process", partial(in_process, text, target)))
        for how, seconds in (("whole process", whole), ("in process", inner)):
            for n, before, after in zip(chains, seconds, seconds[1:], strict=False):
                bench.report(f"  {n * 10:,} goals over {n:,}, {how}", after / before, most=15)

    width = 3 if bench.quick else 8
    file = saved("eight.gnet", spec(width, "&"))
    timed(f"{width} concurrent goals to qrm", "compile", file, "-t", "qrm", most=3)
    timed(f"{width} concurrent goals to daqn", "compile", file, "-t", "daqn")

    file = saved("thirty.gnet", spec(30, "&"))
    steps = saved("steps.jsonl", "".join(json.dumps({f"f{i}": True}) + "\n" for i in range(30)))
    timed("30 concurrent goals to gnet", "compile", file, "-t", "gnet", most=1)
    timed("30 concurrent goals traced", "trace", file, steps, most=1)
    for target in ("qrm",) if bench.quick else ("qrm", "daqn"):
        what = f"30 concurrent goals refused by {target}"
        timed(what, "compile", file, "-t", target, status=1, most=3)
        named = bench.measure(f"{what}: named", partial(refusal_names_limit, file, target))
        bench.report("  the refusal names the limit", named, least=1)

    for shape, before in PREREQUISITES.items():
        file = saved("after.gnet", with_after(goals, before))
        timed(f"{goals:,} goals with `after` in {shape} to gnet", "compile", file, most=2)

    for shape, (size, quick_size, make) in SHAPES.items():
        n = quick_size if bench.quick else size
        timed(f"{n:,} {shape} to qrm", "compile", saved("shape.gnet", make(n)), "-t", "qrm")

    old = saved("old.gnet", chains[goals])
    new = saved("new.gnet", chains[goals] + "rewards { end = 2 }\n")
    timed(f"diff of {goals:,} goals that differ on the last", "diff", old, new, status=1)


if __name__ == "__main__":
    benchmark = Bench("compile_speed", __doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(benchmark, Path(temporary))
    benchmark.finish()
