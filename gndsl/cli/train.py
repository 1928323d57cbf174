"""`gndsl train`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from gndsl.cli.terminal import command_line, one_line
from gndsl.cli.training_options import read_settings, training_options
from gndsl.startup import lasting_imports
from gndsl.training.specs import as_net

if TYPE_CHECKING:
    from gndsl.training.run import Run

STOPS = {
    "frames": "the frame budget was spent",
    "seconds": "the time budget was spent",
    "plateau": "validation stopped improving",
    "cap": "the cap for a run with no budget was reached; --frames sets another",
    "interrupt": "it was interrupted",
}


@click.command("train")
@click.argument("spec", type=click.Path(path_type=Path))
@click.option("--agent", default="gnet", show_default=True, help="Which learner.")
@training_options
@click.option("--out", type=click.Path(path_type=Path), help="A new folder. [default: runs/NAME-N]")
@click.option(
    "--from",
    "start_from",
    metavar="RUN",
    type=click.Path(path_type=Path),
    help="Start from this run's low-level policy, or fine-tune its skills.",
)
@click.option("--resume", is_flag=True, help="Go on with the run in --out, or given as SPEC.")
def command(spec: Path, **options: Any) -> None:
    """Train an agent on SPEC. With no budget, stop when validation stops improving."""
    if options["resume"] and spec.is_dir():
        if options["out"] and options["out"].resolve() != spec.resolve():
            raise click.UsageError("A run is resumed in its own folder, so leave out --out.")
        options["out"], net = spec, None
    elif options["resume"] and not options["out"]:
        raise click.UsageError(
            f"{one_line(str(spec))} is not a run folder. Say which run to resume: "
            "gndsl train RUN --resume"
        )
    elif spec.is_dir():
        raise click.UsageError(
            f"{one_line(str(spec))} is a folder. Name a spec, or add --resume to go on with a run."
        )
    else:
        net = as_net(spec, needs_flow=options["agent"] != "skills")
    for name in ("agent", "obs", "seed"):
        # Only what the user has typed can contradict a run that is resumed.
        if click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT:
            del options[name]
    with lasting_imports():
        from gndsl.cli.progress import show_progress
        from gndsl.training.start import Interrupted, train

    options["settings"] = read_settings(options)
    try:
        with show_progress(options["frames"], options["seconds"]) as show:
            run = train(net, on_progress=show, **options)
    except Interrupted as stopped:
        click.echo(_summary(stopped.run))
        raise SystemExit(128 + stopped.signal) from None
    click.echo(_summary(run))


def _summary(run: "Run") -> str:
    from gndsl.agents.naming import behaviour_of, name_learner
    from gndsl.training.diagnosis import tell_endings

    status, plan, practises = run.status, run.folder.trained_plan, run.folder.practises
    assert status and status.stop
    lines = [
        f"Trained {plan.name} for {status.frames:,} frames in {status.seconds:.1f} s; "
        f"{STOPS[status.stop]}."
    ]
    if best := status.best:
        result = f"return {best.mean_return:.4g}"
        if practises or not plan.continuing:
            result = f"success {best.success:.1%}, score {best.score:.3f}, {result}"
        lines.append(
            f"Best, at {status.best_frames:,} frames, on {best.episodes} validation episodes"
            + " of random nets" * practises
            + f": {result}, {best.steps:.1f} steps."
            + f" The time ran out, and {best.abandoned} were cut short." * bool(best.abandoned)
        )
    manifest = run.folder.manifest
    with run.folder.weights("best") as weights:
        learner = name_learner(manifest.agent, manifest.parts, behaviour_of(weights))
    lines.append(f"The learner is {learner}.")
    if not practises:  # whose episodes neither succeed nor fail
        endings = tell_endings(status.diagnosis.endings)
        lines.append(f"Of {status.episodes:,} training episodes, {endings}.")
    lines += status.diagnosis.problems(plan)
    sees_all = any(array.kind == "map" for array in manifest.interface.arrays.values())
    if status.diagnosis.stuck and "memory" not in manifest.parts and not sees_all:
        lines.append(
            "If the observation hides something that matters, such as what was seen earlier, try "
            "the setting `memory = true`."
        )
    purpose, command = "score it on unseen episodes", command_line("eval", run.path, *_again(run))
    if practises:
        purpose, command = "carry out a spec, or a formula with --ltl", f"{command} --spec SPEC"
    if status.stop == "interrupt":
        purpose, command = "go on", command_line("train", run.path, "--resume", *_again(run))
    lines += [f"Saved in {run.path}. To {purpose}, run:", "", f"    {command}"]
    return "\n".join(map(one_line, lines))


def _again(run: "Run") -> list[str]:
    """The options that a run could not store, or will not use unless the user says them again."""
    from gndsl.worlds.registry import PROGRAM_ARGS

    source, stored = run.trained_on, run.folder.manifest.env is not None
    assert source
    options = [] if stored and ":" not in str(source.env) else ["--env", str(source.env)]
    for name, value in source.args.items():
        if name in PROGRAM_ARGS or not stored:
            options += ["--env-arg", f"{name}={json.dumps(value)}"]
    return options + (["--labeller", str(source.labeller)] if source.labeller else [])
