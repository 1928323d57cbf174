"""Seconds and peak memory of whole processes: refusals at each stated limit, and ordinary use.

Needs Linux or macOS, which report a child's peak memory.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench

from gndsl_compiler import limits
from gndsl_compiler.formats.machine import MAX_TRANSITIONS

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.large_specs import large_spec
from tests.support.specs import flag_goals, spec_text

SECONDS, MEGABYTES = 3.0, 500.0
USUAL_GOALS = 10
READERS = [
    "lint s.gnet", "test s.gnet", "compile s.gnet", "trace s.gnet s.jsonl", "diff s.gnet s.gnet",
    "graph s.gnet",
]  # fmt: skip
LISTERS = ["compile s.gnet -t qrm", "compile s.gnet -t daqn", "graph s.gnet -t qrm"]
IMPORT = "import s.txt --unmatched fail"
USUAL = [
    *READERS, "fmt s.gnet", "compile s.gnet -t qrm", "compile s.gnet -t daqn",
    "compile s.gnet -t haigo", "graph s.gnet -o s.svg", IMPORT,
]  # fmt: skip
CALLS = ["net", "net.graph", "gndsl.compile(net, 'gnet')", "gndsl.compile(net, 'qrm')"]

Files = dict[str, str]


def spec(*lines: str) -> Files:
    return {"s.gnet": spec_text(*lines, "start -> A -> end")}


def doubling_templates(levels: int) -> Iterator[str]:
    yield "goal T0(k: int) when n > k"
    for level in range(levels):
        uses = f"goal L = T{level}(k); goal R = T{level}(k + 1)"
        yield f"goal T{level + 1}(k: int) {{ {uses}; start -> L -> R -> end }}"
    yield f"goal A = T{levels}(1)"


def chain_machine(transitions: int) -> Files:
    steps = (f"({i},{i + 1},'a',ConstantRewardFunction(0))\n" for i in range(transitions))
    return {"s.txt": f"0\n[{transitions}]\n{''.join(steps)}"}


def refusals() -> Iterator[tuple[str, Files, list[str]]]:
    """Each input past a limit, and the commands that meet that limit."""
    parsers, deep = [*READERS, "fmt s.gnet"], 1000 * limits.NESTING
    yield "bytes", spec("#" * 10 * limits.FILE_BYTES), parsers
    yield "tokens", spec("let z = 1" + " + 1" * limits.TOKENS), parsers
    yield "brackets", spec(f"goal A when {'(' * deep}a{')' * deep}"), parsers
    yield "blocks", spec("goal A {\n" * deep), parsers
    yield (
        "repetition",
        {"s.gnet": spec_text("goal A when a", "start -> A * 999999 -> end")},
        READERS,
    )
    yield "templates", spec(*doubling_templates(30)), READERS
    lets = (f"let z{i + 1} = z{i} + z{i}" for i in range(40))
    yield "terms", spec("let z0 = n", *lets, "goal A when z40 > 1"), READERS
    family = "candidate C[i in 1..100000, j in 1..100000] when agent == (i, j)"
    yield "candidates", spec("goal A when a", family), READERS
    many = limits.IMPORTED_FILES + 5
    libraries = {f"{i}.gnet": f"goal T{i}(k: bool) when k\n" for i in range(many)}
    imports = (f'import "{name}"' for name in libraries)
    yield "imports", spec("goal A when a", *imports) | libraries, READERS
    for goals in (30, 1000):
        yield f"{goals:,} concurrent goals", {"s.gnet": flag_goals(goals, "&")}, LISTERS
    yield "states", {"s.gnet": large_spec("pairs", "flags", 20)}, LISTERS
    yield "a trace's line", spec("goal A when a") | {"s.jsonl": " " * 10**8}, READERS[3:4]
    optional = (f"goal G{i} when n == {i} after start" for i in range(30))
    yield "30 optional goals", spec("goal A when a", *optional), LISTERS
    members = json.dumps({"s": [[0, 0]] * (limits.FILE_BYTES // 10)})
    with_set = spec("space { s: point[] }", "goal A when exists(s)")
    yield "a set's members", with_set | {"s.jsonl": members}, READERS[3:4]
    for transitions in (40_000, MAX_TRANSITIONS + 1):
        yield f"{transitions:,} transitions", chain_machine(transitions), [IMPORT]


def ordinary(goals: int) -> Files:
    """A chain with guards, a scenario and a trace that walk it, and a machine as long."""
    walk = "".join(f"  step power = true, f{i} = true\n" for i in range(goals))
    text = large_spec("chain", "guards", goals) + f'test "walk" {{\n{walk}  expect succeeded\n}}\n'
    trace = "".join(json.dumps({"power": True, f"f{i}": True}) + "\n" for i in range(goals))
    return {"s.gnet": text, "s.jsonl": trace, **chain_machine(goals)}


def run(files: Files, arguments: list[str], refused: bool) -> list[float]:
    """Seconds, CPU seconds and peak megabytes of Python with these arguments."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        for name, text in {"s.jsonl": "{}\n", **files}.items():
            Path(folder, name).write_text(text, "utf-8")
        # A child's peak starts at its parent's size, so a small parent stands between.
        command = [sys.executable, "-S", "-c", _WATCHER, sys.executable, *arguments]
        began = time.perf_counter()
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=output)
        seconds = time.perf_counter() - began
        status, cpu, peak = map(float, done.stdout.split())
        output.seek(0)
        said = output.read().decode()
    if status != refused or (refused and "limit" not in said):
        raise RuntimeError(f"{arguments}: exit status {status:g}: {said[:1000]}")
    return [seconds, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10)]


_WATCHER = """
import os, sys
to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=to_stderr)
_, status, used = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def main() -> None:
    bench = Bench("limits", __doc__)

    def take(
        what: str, files: Files, arguments: list[str], most: float | None, refused: bool = False
    ) -> None:
        seconds, cpu, megabytes = bench.measure(what, partial(run, files, arguments, refused))
        bench.report(f"{what} (s)", seconds, most=most)
        bench.report(f"{what} (CPU s)", cpu)
        bench.report(f"{what} (MB)", megabytes, most=MEGABYTES if refused else None)

    def gndsl(command: str) -> list[str]:
        return ["-m", "gndsl", *command.split()]

    take("--help", {}, gndsl("--help"), 0.2)
    take("new", {}, gndsl("new task"), None)
    for goals in (USUAL_GOALS, 10 * USUAL_GOALS)[: 1 if bench.quick else None]:
        for command in USUAL:
            take(f"{goals} goals: {command}", ordinary(goals), gndsl(command), None)
        for call in CALLS:
            code = f"import gndsl; net = gndsl.load('s.gnet'); {call}"
            take(f"{goals} goals: load, {call}", ordinary(goals), ["-c", code], None)
    for what, files, commands in refusals():
        for command in commands[: 1 if bench.quick else None]:
            take(f"refusing {what}: {command}", files, gndsl(command), SECONDS, refused=True)
    bench.finish()


if __name__ == "__main__":
    main()
