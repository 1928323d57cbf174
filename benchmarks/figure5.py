"""Figure 5 of Leung et al. (2021) again: four agents on three tasks, with a verdict on each claim.

Every run learns from state. The claims are judged twice, since the aids may hide a difference:
with default settings, and with the aids off and the paper's objective.

Final scores are those of each run's best weights on unseen seeds. Curves, and the frames to reach
a level, come from the validation seeds. A run that never reaches it counts as a bound.
"""

import math
import tempfile
import warnings
from pathlib import Path
from statistics import fmean, geometric_mean, variance

from curves import frames_to, validation_curve
from harness import Bench
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator
from scipy.stats import ttest_ind

import gndsl
from gndsl.agents.parts import AIDS
from gndsl.files import replace_file
from gndsl.training.confidence import Estimate
from gndsl.training.reporting.curves import Curve, plot, styled, to_svg

# mode -> (settings, frames, episodes). With no aids, episodes run long.
MODES = {
    "aids on": ({}, 60_000, 300),
    "aids off": ({"aids": False, "objective": "goals"}, 40_000, 64),
}
SEEDS = 5
AGENTS = ("gnet", "gnet-no-ga", "daqn", "qrm")
TASKS = ("two_keys", "four_rooms", "kitchen")
ON_A_MAP = ("two_keys",)
"""These keep the aid `own_frame`: convolutions over the whole map take minutes a run on a CPU."""
NO_CHOICE = ("kitchen",)
LEVEL = 0.95
"""The common level is this share of the best agent's mean final score."""
MANY = 2
"""How many times the frames count as "many more"."""

ROOT = Path(__file__).parent.parent
HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "no clear difference"


def train_all(
    task: str, folder: Path, settings: dict, frames: int, seeds: int, episodes: int
) -> dict:
    comparison = gndsl.compare(
        ROOT / "examples" / f"{task}.gnet",
        agents=AGENTS,
        seeds=seeds,
        frames=frames,
        episodes=episodes,
        settings=settings,
        out=folder / task,
        on_progress=lambda news: print(news, flush=True),
    )
    if comparison.failures:
        raise SystemExit("Some runs failed. Start the benchmark again to retry them.")
    runs: dict[str, list[dict]] = {agent: [] for agent in AGENTS}
    for trial in comparison.trials:
        curve = validation_curve(trial.path, "score")
        runs[trial.agent].append(trial.result.evaluation.model_dump() | {"curve": curve})
    return runs


def difference(ours: list[float], theirs: list[float]) -> tuple[float, float, float]:
    """Their mean less ours, between the ends of Welch's 95% interval."""
    gap = fmean(theirs) - fmean(ours)
    if min(len(ours), len(theirs)) < 2:
        return -math.inf, gap, math.inf
    if variance(ours) == variance(theirs) == 0:
        return gap, gap, gap
    with warnings.catch_warnings(action="ignore"):  # SciPy warns when one side is constant
        low, high = ttest_ind(theirs, ours, equal_var=False).confidence_interval()
    return low, gap, high


def frames_verdict(ours: list, theirs: list, budget: int, factor: float) -> str:
    """On the claim that they need more frames than we do, by `factor` at least.

    A run that never reached the level counts as the whole budget, which understates its need. So
    no verdict goes in favour of a side that has such a run.
    """
    if not any(ours) and not any(theirs):
        return f"{UNCLEAR} (neither got there within {budget:,} frames)"
    logs = ([math.log(frames or budget) for frames in side] for side in (ours, theirs))
    low, ratio, high = map(math.exp, difference(*logs))
    verdict = UNCLEAR
    if low > 1 and ratio >= factor and None not in ours:
        verdict = HOLDS
    elif high < factor and None not in theirs:
        verdict = FAILS
    bound = "at least " * (None in theirs and None not in ours)
    return (
        f"{verdict} ({bound}{ratio:.2f} times GNet's frames; 95% interval {low:.2f} to {high:.2f})"
    )


def score_verdict(ours: list[float], theirs: list[float]) -> str:
    """On the claim that they end with a lower score."""
    low, gap, high = difference(ours, theirs)
    verdict = HOLDS if high < 0 else FAILS if low > 0 else UNCLEAR
    return f"{verdict} ({gap:+.3f} on GNet's score; 95% interval {low:+.3f} to {high:+.3f})"


def judge(task: str, mode: str, runs: dict, budget: int) -> None:
    scores = {agent: [run["score"] for run in runs[agent]] for agent in AGENTS}
    level = LEVEL * max(map(fmean, scores.values()))
    needs = {agent: [frames_to(level, run["curve"]) for run in runs[agent]] for agent in AGENTS}
    print(f"\n{task}, {mode}, {budget:,} frames a run. Frames are a geometric mean over seeds.\n")
    print(f"| Agent | Score | Success | Frames to score {level:.3f} | Seeds that got there |")
    print("|---|---|---|---|---|")
    for agent in AGENTS:
        success, need = Estimate.of(run["success"] for run in runs[agent]), needs[agent]
        frames = f"{geometric_mean(frames or budget for frames in need):,.0f}"
        if None in need:
            frames = f"over {frames}"
        elif runs[agent][0]["curve"][0][0] in need:
            frames = f"at most {frames}"
        reached = f"{len(need) - need.count(None)} of {len(need)}"
        print(
            f"| {agent} | {Estimate.of(scores[agent]):.3f} | {success:.1%} | {frames} | {reached} |"
        )
    caveat = " This task has no choice, so the paper expects no gap." * (task in NO_CHOICE)
    print(
        "\n- GNet needs no more frames than GNet without goal augmentation: "
        f"{frames_verdict(needs['gnet'], needs['gnet-no-ga'], budget, 1)}."
        "\n- DAQN levels off lower where the choice depends on the layout: "
        f"{score_verdict(scores['gnet'], scores['daqn'])}.{caveat}"
        f"\n- QRM needs many more frames ({MANY} times or more): "
        f"{frames_verdict(needs['gnet'], needs['qrm'], budget, MANY)}."
    )


def draw(results: dict, file: Path) -> None:
    with styled("figure 5"):
        figure = Figure(figsize=(11, 3.4), layout="constrained")
        for axes, (task, runs) in zip(figure.subplots(1, len(TASKS)), results.items(), strict=True):
            curves = [Curve.over([run["curve"] for run in runs[agent]]) for agent in AGENTS]
            plot(axes, curves, "frames", "score", zoom=True)
            # Most of the learning is over within a small share of the budget.
            axes.set_xlim(min(curve.x[0] for curve in curves) / 1.1, axes.get_xlim()[1])
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.minorticks_off()
            axes.set_title(task.replace("_", " ").capitalize())
        figure.legend(axes.lines, AGENTS, loc="outside lower center", ncols=4, frameon=False)
        replace_file(file, to_svg(figure).encode())
    print(f"\nThe curves are in {file}.")


def measure(bench: Bench, task: str, mode: str) -> dict:
    settings, frames, episodes = MODES[mode]
    if task in ON_A_MAP and settings:
        settings = {"objective": "goals", "without": [aid for aid in AIDS if aid != "own_frame"]}
    frames, episodes = (3500, 4) if bench.quick else (bench.options.frames or frames, episodes)
    budget = frames, len(bench.seeds(SEEDS)), episodes
    key = f"{task} {mode} {budget}"
    # The runs' folder is itself a saved measurement, so that --fresh starts another.
    folder = Path(bench.measure(f"folder {key}", lambda: tempfile.mkdtemp(prefix="figure5-")))
    folder.mkdir(exist_ok=True)
    runs = bench.measure(key, lambda: train_all(task, folder, settings, *budget))
    judge(task, mode, runs, frames)
    return runs


def main() -> None:
    bench = Bench("figure5", __doc__, frames={"type": int, "help": "another budget for each run"})
    for mode in MODES:
        tasks = [task for task in TASKS if bench.wants(f"{task} {mode}")]
        results = {task: measure(bench, task, mode) for task in tasks}
        if mode == "aids on" and len(tasks) == len(TASKS):
            folder = bench.options.results if bench.quick else ROOT / "docs" / "images"
            draw(results, folder / "figure5.svg")
    bench.finish()


if __name__ == "__main__":
    main()
