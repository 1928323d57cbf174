"""One episode of a trained agent as a GIF, beside its net."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import gymnasium
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from gndsl.agents.base import Policy
from gndsl.agents.values.device import torch_setup
from gndsl.mdp.product import Ending
from gndsl.mdp.task import Task
from gndsl.runs.folder import Weights
from gndsl.training.diagnosis import ENDINGS
from gndsl.training.run import Run
from gndsl.training.seeds import evaluation_seeds
from gndsl.worlds.adapter import Adapter
from gndsl.worlds.generators import keeping_generators, seed_generators
from gndsl.worlds.registry import Source
from gndsl.worlds.world import Packer, Probe
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.diagrams import draw_net
from gndsl_compiler.model import GoalNet, load_net

MOST_FRAMES = 300
"""A longer episode is shown at every second step, or every fourth, and so on."""
SCENE_SIZES = 320, 600  # the least and the most for a scene's longer side
NET_SIZE = 900, 600
MARGIN, CAPTION_HEIGHT, LEAST_WIDTH = 12, 28, 420
STEP_MILLISECONDS, LAST_MILLISECONDS = 150, 2000

log = logging.getLogger("gndsl")


class Moment(NamedTuple):
    steps: int
    next: frozenset[str]
    achieved: frozenset[str]
    pursued: str | None
    ending: Ending


class Playback(NamedTuple):
    gif: bytes
    steps: int
    ending: str


Shot = tuple[Moment, Image.Image | None]


def play(
    run: Run, source: Source, seed: int = 0, weights: Weights = "best", net: GoalNet | None = None
) -> Playback:
    """The episode that evaluation plays for `seed`, of `net` or else of the run's own."""
    evaluation_seeds(seed, 1)
    drawn = net or load_net(run.folder.spec)
    if not net and [goal.name for goal in drawn.goals] != [
        one.name for one in run.folder.plan.goals
    ]:
        raise GndslError(f"{run.folder.spec} has changed since it was trained.")
    threads = run.folder.manifest.settings.threads
    with run.placing_errors(), torch_setup(threads), keeping_generators():
        task = run.task_from(source, net)
        policy = run.folder.load_policy(task, 1, weights)
        seed_generators(seed)
        with closing(_make_drawing(source)) as adapter:
            shots = _shoot(adapter, _episode(adapter, task, policy, seed))
    last, _ = shots[-1]
    return Playback(_gif(drawn, shots), last.steps, _told(last.ending))


def _make_drawing(source: Source) -> Adapter:
    # Not every environment takes a render mode, and Gymnasium warns of one that it lacks.
    with warnings.catch_warnings(action="ignore"), suppress(GndslError, TypeError):
        return replace(source, args={**source.args, "render_mode": "rgb_array"}).make()
    return source.make()


def _episode(adapter: Adapter, task: Task, policy: Policy, seed: int) -> Iterator[Moment]:
    """Each moment comes while the environment still shows it."""
    adapter.offer_as(task.interface)
    probe = Probe(adapter, task.plan.space, task.interface.generators)
    pack, lane = Packer(task.interface), np.zeros(1, int)
    names = np.array([goal.name for goal in task.plan.goals])
    now = task.mdp.begin(pack([probe.reset(seed)]))
    steps, limit, ending = 0, adapter.time_limit(), Ending.NONE
    policy.begin(lane, now, np.array([limit]))
    achieved: frozenset[str] = frozenset()
    while not ending:
        actions = policy.act(lane, now)
        following = frozenset(names[task.rule.next_goals(now.progress)[0]].tolist())
        yield Moment(steps, following, achieved, policy.goal(0), ending)
        reading, terminated, truncated = probe.step(int(actions[0]))
        steps += 1
        ends = np.array([[terminated], [truncated or steps >= limit]], bool)
        step = task.mdp.advance(now, pack([reading]), *ends)
        policy.observe(lane, now, actions, step)
        now, ending = step.after, Ending(step.ending[0])
        achieved |= set(names[step.achieved[0]].tolist())
    yield Moment(steps, frozenset(), achieved, None, ending)


def _shoot(adapter: Adapter, moments: Iterable[Moment]) -> list[Shot]:
    shots: list[Shot] = []
    every, draws = 1, True
    for moment in moments:
        if moment.steps % every and not moment.ending:
            continue
        scene = _scene(adapter) if draws else None
        draws = scene is not None
        shots.append((moment, scene))
        if len(shots) == MOST_FRAMES and not moment.ending:
            shots, every = shots[::2], 2 * every
    return shots


def _scene(adapter: Adapter) -> Image.Image | None:
    try:
        picture = adapter.picture()
    except (GndslError, gymnasium.error.DependencyNotInstalled, NotImplementedError) as error:
        log.warning("Showing the net alone, since the environment cannot draw. %s", error)
        return None
    if picture is None:
        log.warning('Showing the net alone: the environment has no render mode "rgb_array".')
        return None
    scene = Image.fromarray(picture.astype(np.uint8)).convert("RGB")
    least, most = SCENE_SIZES
    if max(scene.size) < least:
        return ImageOps.contain(scene, (least, least), Image.Resampling.NEAREST)
    scene.thumbnail((most, most))
    return scene


def _told(ending: Ending) -> str:
    return ENDINGS[ending.name.lower()].replace("were ", "was ")


def _caption(moment: Moment) -> str:
    if moment.ending:
        return f"Step {moment.steps}: {_told(moment.ending)}"
    # Pillow's own font has no other letters; the net shows every name.
    named = moment.pursued and moment.pursued.isascii()
    return f"Step {moment.steps}" + (f": toward {moment.pursued}" if named else "")


def _gif(net: GoalNet, shots: list[Shot]) -> bytes:
    @cache
    def diagram(lit: frozenset[str], achieved: frozenset[str]) -> Image.Image:
        drawn = Image.open(io.BytesIO(draw_net(net, "png", lit=lit, achieved=achieved)))
        drawn.thumbnail(NET_SIZE)
        return drawn.convert("RGBA")

    first, first_scene = shots[0]
    net_width, net_height = diagram(first.next, first.achieved).size
    net_left = MARGIN + (first_scene.width + MARGIN if first_scene else 0)
    height = max(net_height, first_scene.height if first_scene else 0)
    size = max(net_left + net_width + MARGIN, LEAST_WIDTH), height + 2 * MARGIN + CAPTION_HEIGHT
    font = ImageFont.load_default(18)

    def frame(moment: Moment, scene: Image.Image | None) -> Image.Image:
        page = Image.new("RGB", size, "white")
        if scene:
            page.paste(scene, (MARGIN, MARGIN + (height - scene.height) // 2))
        drawn = diagram(moment.next, moment.achieved)
        page.paste(drawn, (net_left, MARGIN + (height - net_height) // 2), drawn)
        ImageDraw.Draw(page).text((MARGIN, height + 2 * MARGIN), _caption(moment), "black", font)
        return page.quantize(method=Image.Quantize.FASTOCTREE)

    frames = [frame(*shot) for shot in shots]
    durations = [STEP_MILLISECONDS] * (len(frames) - 1) + [LAST_MILLISECONDS]
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
