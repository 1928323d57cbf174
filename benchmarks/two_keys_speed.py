"""Time to a score of 0.85 on two keys, beside Stable-Baselines3 PPO; start-up; repeatability."""

import hashlib
from functools import partial

from harness import Bench
from race import Race, report_ppo, report_runs
from trials import EXAMPLES, trained


def whole_run(frames: int) -> dict:
    with trained("two_keys", "--frames", frames) as (run, cost):
        return cost | {
            "weights": hashlib.sha256((run / "last.safetensors").read_bytes()).hexdigest()
        }


def races(bench: Bench) -> None:
    episodes, limit = (50, 3) if bench.quick else (1000, 120)
    race = Race(EXAMPLES / "two_keys.gnet", "score", 0.85, episodes)
    peers = {"PPO": False, "PPO paid for nearing": True}
    runners = {
        "gndsl": partial(race.gndsl, frames=30_000),
        "gndsl without its revisit penalty": partial(
            race.gndsl, frames=60_000, settings={"revisit_penalty": 0}
        ),
    } | {name: partial(race.ppo, guided=guided, seconds=limit) for name, guided in peers.items()}
    names = bench.wanted(runners)
    results = {name: [] for name in ["gndsl", *names] if names}  # every ratio needs the first
    for seed in bench.seeds(5):
        for name, runs in results.items():
            runs.append(bench.measure(f"{name} {seed}", partial(runners[name], seed)))
    seconds = {}
    for name, runs in results.items():
        if name in peers:
            report_ppo(bench, name, runs, seconds["gndsl"], unfair_least=6)
        else:
            seconds[name] = report_runs(bench, name, runs, all_must=name == "gndsl")


def whole_runs(bench: Bench) -> None:
    frames = 10_000 if bench.quick else 100_000
    runs = [bench.measure(f"whole run {n}", partial(whole_run, frames)) for n in range(2)]
    bench.report("seconds to the first frame", max(run["first_frame"] for run in runs), most=4)
    bench.report("frames a second, validation included", frames / max(r["seconds"] for r in runs))
    bench.report("different weights from one seed", len({r["weights"] for r in runs}) - 1, most=0)


def main() -> None:
    bench = Bench("two_keys_speed", __doc__)
    races(bench)
    if bench.wants("whole runs"):
        whole_runs(bench)
    bench.finish()


if __name__ == "__main__":
    main()
