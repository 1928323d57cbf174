"""How long `gndsl lint --strict` takes, as a whole process, on correct specs of many shapes."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Bench, time_command

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))

from tests.support.large_specs import ORDERS, crafter_spec, large_spec, prerequisite_spec  # noqa: E402

LONG = [("chain", style) for style in ("flags", "guards", "cells", "near", "arrivals", "levels")]
LONG += [(flow, "flags") for flow in ("choice", "concurrent", "stages", "forks", "composites")]
WIDE = [("concurrent", style) for style in ("flags", "guards", "shared", "near", "ordered")]
WIDE += [(flow, "guards") for flow in ("nested", "composites")]
# Each of these has two goals to a branch.
BRANCHING = [(flow, "guards") for flow in ("pairs", "options", "setbacks", "patrols")]
LISTED = [(order, style) for style in ("flags", "guards") for order in ORDERS]


def main() -> None:
    bench = Bench("lint_speed", __doc__)
    many, long, wide = (5, 20, 10) if bench.quick else (100, 1000, 30)
    examples = [path.read_text("utf-8") for path in sorted((ROOT / "examples").glob("*.gnet"))]
    usual = (ROOT / "examples" / "two_keys.gnet").read_text("utf-8")
    cases = [("a usual spec", [usual], 0.4), (f"{many} specs", (examples * many)[:many], 2.0)]
    for shapes, count, unit, goals in (
        (LONG, long, "goals", long),
        (WIDE, wide, "concurrent goals", wide),
        (BRANCHING, wide, "concurrent branches", 2 * wide),
    ):
        for flow, style in shapes[: 1 if bench.quick else None]:
            cases.append(
                (f"{count} {unit}: {flow}, {style}", [large_spec(flow, style, goals)], 2.0)
            )
    cases.append(("Crafter's 22 achievements", [crafter_spec()], 1.0))
    for order, style in LISTED[: 1 if bench.quick else None]:
        for count, most in ((long, 2.0), (wide, 1.0)):
            what = f"{count} goals with `after`: {order}, {style}"
            cases.append((what, [prerequisite_spec(order, style, count)], most))
    for what, specs, most in cases:
        seconds = bench.measure(what, partial(lint_time, specs, 1 if bench.quick else 3))
        bench.report(f"{what} (s)", seconds, most=most)
    bench.finish()


def lint_time(specs: list[str], repeats: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for index, text in enumerate(specs):
            Path(folder, f"{index}.gnet").write_text(text, "utf-8")
        return time_command(["lint", "--strict", folder], repeats=repeats)


if __name__ == "__main__":
    main()
