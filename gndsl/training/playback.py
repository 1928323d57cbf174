"""One episode of a trained agent as a GIF, beside its net."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping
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


class Page(NamedTuple):
    moment: Moment
    scene: Image.Image | None
    diagram: Image.Image
    title: str


class Playback(NamedTuple):
    gif: bytes
    episodes: list[tuple[str, int]]
    """How each ended, and on which step."""

    @property
    def ending(self) -> str:
        return self.episodes[-1][0]

    @property
    def steps(self) -> int:
        return self.episodes[-1][1]


Shot = tuple[Moment, Image.Image | None]


def play(
    run: Run,
    source: Source,
    seed: int = 0,
    weights: Weights = "best",
    nets: Mapping[str, GoalNet] | None = None,
) -> Playback:
    """The episode that evaluation plays for `seed`: of each of `nets`, by its title, in turn, or
    else of the run's own."""
    evaluation_seeds(seed, 1)
    pages, endings = list[Page](), []
    threads = run.folder.manifest.settings.threads
    for title, net in nets.items() if nets else [("", None)]:
        drawn = net or _own_net(run)
        with run.placing_errors(), torch_setup(threads), keeping_generators():
            task = run.task_from(source, net)
            policy = run.folder.load_policy(task, 1, weights)
            seed_generators(seed)
            with closing(_make_drawing(source)) as adapter:
                shots = _shoot(adapter, _episode(adapter, task, policy, seed))
        last, _ = shots[-1]
        pages += _pages(drawn, title, shots)
        endings.append((_told(last.ending), last.steps))
    return Playback(_gif(pages), endings)


def _own_net(run: Run) -> GoalNet:
    net = load_net(run.folder.spec)
    if [goal.name for goal in net.goals] != [goal.name for goal in run.folder.plan.goals]:
        raise GndslError(f"{run.folder.spec} has changed since it was trained.")
    return net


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


def _pages(net: GoalNet, title: str, shots: list[Shot]) -> list[Page]:
    @cache
    def diagram(lit: frozenset[str], achieved: frozenset[str]) -> Image.Image:
        drawn = Image.open(io.BytesIO(draw_net(net, "png", lit=lit, achieved=achieved)))
        drawn.thumbnail(NET_SIZE)
        return drawn.convert("RGBA")

    title *= title.isascii()
    return [Page(at, scene, diagram(at.next, at.achieved), title) for at, scene in shots]


def _gif(pages: list[Page]) -> bytes:
    scenes = [page.scene for page in pages if page.scene]
    net_left = MARGIN + max((scene.width + MARGIN for scene in scenes), default=0)
    height = max(picture.height for picture in [*scenes, *(page.diagram for page in pages)])
    width = max(net_left + max(page.diagram.width for page in pages) + MARGIN, LEAST_WIDTH)
    top = MARGIN + CAPTION_HEIGHT * any(page.title for page in pages)
    font = ImageFont.load_default(18)

    def frame(page: Page) -> Image.Image:
        sheet = Image.new("RGB", (width, top + height + MARGIN + CAPTION_HEIGHT), "white")
        if page.scene:
            sheet.paste(page.scene, (MARGIN, top + (height - page.scene.height) // 2))
        drawn, pen = page.diagram, ImageDraw.Draw(sheet)
        sheet.paste(drawn, (net_left, top + (height - drawn.height) // 2), drawn)
        pen.text((MARGIN, MARGIN), page.title, "black", font)
        pen.text((MARGIN, top + height + MARGIN), _caption(page.moment), "black", font)
        return sheet.quantize(method=Image.Quantize.FASTOCTREE)

    frames = list(map(frame, pages))
    durations = [LAST_MILLISECONDS if page.moment.ending else STEP_MILLISECONDS for page in pages]
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
