"""Random small worlds crossed with random nets: the agent beside the exact optimum.

Defaults were tuned on the cases from 1000 on. The figures are for those from 0.
"""

import json
import sys
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from harness import Bench

sys.path.append(str(Path(__file__).parents[1]))

from tests.support import small_worlds


class Study(NamedTuple):
    cases: int
    budgets: tuple[int, ...]  # in frames. A case that misses is trained afresh with the next.
    tolerance: float
    least: float  # the share of cases that must be within it
    box: bool
    settings: dict


STUDIES = {
    "tables": Study(100, (30_000, 200_000), 0.01, 1, False, {}),
    "networks": Study(30, (200_000,), 0.02, 0.9, True, {"table": False}),
}


def case_seeds(text: str) -> list[int]:
    spans = [part.split("-") for part in text.split(",")]
    return [seed for span in spans for seed in range(int(span[0]), int(span[-1]) + 1)]


def measure(bench: Bench, name: str) -> None:
    study, options, results = STUDIES[name], bench.options, []
    budgets = [options.frames or 4000] if options.frames or bench.quick else study.budgets
    chosen = {"agent": options.agent, "settings": study.settings | options.settings}
    for number in options.cases or range(2 if bench.quick else study.cases):
        case = small_worlds.case(number, box=study.box)
        for seed in bench.seeds(1):
            for frames in budgets:
                take = partial(
                    small_worlds.trial, case, frames, study.tolerance, seed=seed, **chosen
                )
                result = bench.measure(f"{name} {number} {seed} {frames} {chosen}", take)
                missed = result["shortfall"] > study.tolerance
                if missed or result["extra_steps"] > study.tolerance:
                    print(
                        f"  {'miss' if missed else 'slow'}: case {number} "
                        f"({', '.join(case.kinds)}), "
                        f"seed {seed}, {frames:,} frames: {result['shortfall']:.1%} "
                        f"(± {result['noise']:.1%}) short of {case.optimum.mean_return:.3g}, "
                        f"{result['extra_steps']:+.0%} steps",
                        *[f"\n{case}\n"] * options.show,
                        flush=True,
                    )
                if not missed:
                    break
            results.append(result)
    near = [result for result in results if result["shortfall"] <= study.tolerance]
    quick = [result for result in near if result["extra_steps"] <= study.tolerance]
    within = f"{name}: of {len(results)}, within {study.tolerance:.0%}"
    bench.report(f"{within} of the best return", len(near), least=study.least * len(results))
    bench.report(f"{within} of the fewest steps too", len(quick))
    bench.report(f"{name}: mean shortfall", fmean(result["shortfall"] for result in results))


def main() -> None:
    bench = Bench(
        "optimum",
        __doc__,
        cases={"type": case_seeds, "help": "the cases' seeds, such as 1000-1029 or 3,17"},
        frames={"type": int, "help": "another budget for each training"},
        agent={"default": "gnet"},
        settings={"type": json.loads, "default": {}, "help": "other settings, as JSON"},
        show={"action": "store_true", "help": "print the world and the net of each miss"},
    )
    for name in bench.wanted(STUDIES):
        measure(bench, name)
    bench.finish()


if __name__ == "__main__":
    main()
