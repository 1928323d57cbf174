"""The blocks of each kind of encoder, in order. Stored weights depend on this order."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gndsl.agents.features import positions, relations, vectors
from gndsl.agents.features.block import Block, Columns
from gndsl.agents.features.edges import Edges
from gndsl.agents.features.encoder import Encoder
from gndsl.agents.features.grids import FlatGrids, large_grids
from gndsl.agents.features.maps import MapView, WholeMap
from gndsl.agents.features.margins import Margins
from gndsl.agents.features.places import PlaceWaves
from gndsl.agents.features.scene import AgentFrame
from gndsl.agents.features.sets import NearestMembers, Roles
from gndsl.mdp.task import Task


class Shown(NamedTuple):
    """What a Q-function needs to see, besides the observation and the positions."""

    progress: Sequence[Block]
    """The block for the progress that it passes to its encoder, or none."""
    augmented: bool = True
    """Whether it sees the rest of the goal space."""
    skills: int = 0
    """How many it has. With any, it is given a target."""
    gates: int = 0
    """How many of the progress's first flags get their own copy of the bearings."""
    tiled: bool = False
    """Whether a few plain numbers are also shown in tiles."""
    roles: bool = False
    """Whether its target names the option, so that things can be shown by their part in that."""


def _maps(task: Task) -> list[str]:
    return [name for name, array in task.interface.arrays.items() if array.kind == "map"]


def for_network(task: Task, shown: Shown, view: int, parts: Collection[str]) -> Encoder:
    if "own_frame" in parts:
        return own_frame(task, shown, view, parts)
    return world_frame(task, shown)


def own_frame(task: Task, shown: Shown, view: int, extras: Collection[str]) -> Encoder:
    """Positions are offsets from the agent, and a map is seen in squares of radius `view`.

    With no target, it also shows what lies around each landmark and how far apart they are.
    `extras` may name the parts `edges`, `relations`, `margins` and `places`.
    """
    interface, placed = task.interface, AgentFrame(task).exists
    columns, maps = Columns(task, shown.augmented, landmarks=placed), _maps(task)
    aimed, landmarks = bool(shown.skills), len(columns.landmarks)
    blocks: list[Block] = [
        vectors.Numbers(interface, columns, aimed and placed, shown.tiled),
        vectors.Categories(interface),
        FlatGrids(interface),
        *(MapView(interface, name, view) for name in maps),
        vectors.Flags(columns),
        vectors.Headings(columns),
        vectors.Enums(columns),
        positions.Bearings(columns),
    ]
    if shown.roles and columns.sets:
        blocks.append(Roles(task, columns))
    else:
        blocks += [NearestMembers(task, columns, name) for name in columns.sets]
    if "margins" in extras and shown.roles:
        blocks.append(Margins(task))
    if "places" in extras and aimed:
        blocks.append(PlaceWaves(interface, AgentFrame(task).has_heading))
    if "relations" in extras:
        blocks += [relations.Heights(task, columns), *[relations.Legs()] * shown.roles]
    if "edges" in extras and (aimed or shown.gates):
        blocks.append(Edges(task, columns))
    if shown.gates * landmarks <= positions.MOST_GATED_BEARINGS:
        blocks.append(positions.GatedBearings(columns, shown.gates))
    if aimed and interface.partial:
        blocks.append(vectors.Skill(shown.skills))
    elif aimed:
        blocks += [vectors.Skill(shown.skills), positions.TargetBearing()]
        blocks += [MapView(interface, name, 1, "target") for name in maps]
    elif 1 < landmarks <= positions.MOST_LANDMARKS_COMPARED:
        blocks.append(positions.Distances(columns))
        blocks += [MapView(interface, name, 1, "landmarks", landmarks) for name in maps]
    return Encoder(
        task, columns, [*blocks, *shown.progress], large_grids(interface), measures=aimed and placed
    )


def world_frame(task: Task, shown: Shown) -> Encoder:
    """The paper's: positions stay as they are, a map is whole, and features have no heading."""
    interface, columns = task.interface, Columns(task, shown.augmented, landmarks=False)
    blocks: list[Block] = [
        vectors.Numbers(interface, columns, tiled=shown.tiled),
        vectors.Categories(interface),
        FlatGrids(interface),
        vectors.Flags(columns),
        vectors.Enums(columns),
    ]
    if pose := AgentFrame(task).pose:
        blocks.append(positions.WorldPose(interface, pose))
    if shown.skills:
        blocks.append(vectors.Skill(shown.skills))
        blocks += [] if interface.partial else [positions.WorldTarget(interface)]
    planes = [WholeMap(interface, name) for name in _maps(task)]
    return Encoder(task, columns, [*blocks, *shown.progress], [*planes, *large_grids(interface)])


def keys(task: Task, shown: Shown) -> Encoder:
    """For a table: equal rows for equal states, and nothing more."""
    columns = Columns(task, shown.augmented, landmarks=False)
    key = vectors.Key(task.interface, columns, skill=bool(shown.skills))
    return Encoder(task, columns, [key, *shown.progress])


def progress_alone(task: Task, shown: Shown) -> Encoder:
    return Encoder(task, Columns(task, augmented=False, landmarks=False), shown.progress)
