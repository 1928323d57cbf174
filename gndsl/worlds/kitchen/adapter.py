"""Facts and observations of either kitchen."""

import math
import re
from collections.abc import Callable
from typing import Any, cast

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.facts import Fact, FactError, follow, nearest, parse_chain
from gndsl.worlds.interface import Array
from gndsl.worlds.kitchen.base import (
    ACTIONS,
    CLOSE,
    MOVE_AHEAD,
    POSE,
    SWITCH_OFF,
    Kitchen,
    observation_space,
)
from gndsl.worlds.kitchen.floor import GRID
from gndsl.worlds.kitchen.things import KINDS, snake_case
from gndsl.worlds.selectors import (
    ABSENT,
    Condition,
    Filtered,
    Point,
    place_fact,
    split_conditions,
)
from gndsl.worlds.unmodified import is_unmodified

FLAGS = {"open": "isOpen", "on": "isToggled", "held": "isPickedUp", "visible": "visible"}

_FACT = re.compile(r"\w+(?:\[(?P<picked>[A-Za-z]\w*)\])?(?:\.(?P<field>\w+)(?P<chain>.*))?")


class _Selection:
    """The objects of one kind, or only those that had a flag at reset."""

    def __init__(self, kitchen: Kitchen, kind: str, at_reset: str | None) -> None:
        self._kitchen, self._kind, self._at_reset = kitchen, kind, at_reset
        self.restart()

    def restart(self) -> None:
        kitchen = self._kitchen
        self._ids = kitchen.plan.kinds.get(self._kind, [])
        if self._at_reset:
            self._ids = [id for id in self._ids if kitchen.field(id, self._at_reset)]

    def position(self) -> tuple[float, float]:
        ids = self._ids
        if not ids:
            return ABSENT
        return self._place(ids[0] if len(ids) == 1 else self._nearest())

    def _place(self, id: str) -> tuple[float, float]:
        kitchen = self._kitchen
        thing = kitchen.plan.things.get(id)
        if thing is None:
            return ABSENT
        held = "p" in thing.flags and kitchen.field(id, "isPickedUp")
        return kitchen.pose[:2] if held else thing.place

    def _nearest(self) -> str:
        here = self._kitchen.pose[:2]
        present = [id for id in self._ids if id in self._kitchen.plan.things] or self._ids
        return min(present, key=lambda id: math.dist(here, self._place(id)))

    def objects(self) -> dict[str, Point]:
        return {id: self._place(id) for id in self._ids if id in self._kitchen.plan.things}

    def has(self, key: str, flag: str) -> bool:
        return bool(self._kitchen.field(key, flag))

    def flag(self, field: str) -> Callable[[], bool]:
        read = self._kitchen.field
        return lambda: True in [read(id, field) for id in self._ids]

    def nearest(self) -> str | None:
        return self._nearest() if self._ids else None


class KitchenAdapter(Adapter):
    stride = GRID
    repeatable = True
    has_own_view = True

    def attach(self) -> None:
        self._kitchen = cast(Kitchen, self.env.unwrapped)
        self._selections: dict[tuple[str, str | None], _Selection] = {}
        self._unmodified = self.by_the_rules = is_unmodified(self.env, "gndsl")
        if self.pixels:
            if not self.wrapped_view:  # the wrapper was made for the observation as it is
                self._kitchen.use_camera()
            self.slow, self.lanes = True, min(self.lanes, 32)

    def begin(self, obs: Any, info: dict[str, Any]) -> None:
        for selection in self._selections.values():
            selection.restart()
        super().begin(obs, info)

    # Facts

    def own_fact(self, head: str, name: str) -> Fact | None:
        kitchen = self._kitchen
        if name == "agent":
            return Fact(lambda: kitchen.pose, "pose")
        if head != "agent" and head not in KINDS and head not in kitchen.kinds():
            if head in ("obs", "info", "env", "action", "reward", "terminated", *_INFO):
                return None
            if self.labeller or not self._unmodified:
                return None
            known = [*self.catalogue(), *sorted(KINDS)]
            raise FactError(f"a kitchen has no such fact. {nearest(snake_case(name), known)}")
        name, conditions = split_conditions(name)
        parts = _FACT.fullmatch(name)
        if parts is None or (head == "agent" and (parts["picked"] or conditions)):
            raise FactError(
                "write an object's fact as in `fridge`, `fridge.open` or `cabinet[open]`."
            )
        links = parse_chain(parts["chain"] or "")
        if head == "agent":
            own = _field(parts["field"], list(kitchen.agent_metadata()), {})
            return Fact(lambda: _plain(follow(kitchen.agent_metadata()[own], links)))
        fields = kitchen.field_names()
        key = head, parts["picked"] and _field(parts["picked"], fields, FLAGS)
        if key not in self._selections:
            self._selections[key] = _Selection(kitchen, *key)
        base = self._selections[key]
        conditions = [Condition(_field(flag, fields, FLAGS), value) for flag, value in conditions]
        chosen = Filtered(base, conditions, lambda: kitchen.pose[:2]) if conditions else base
        if not parts["field"]:
            return place_fact(chosen)
        field = _field(parts["field"], fields, FLAGS)
        if field in FLAGS.values() and not links:
            return Fact(chosen.flag(field), "bool")
        return Fact(lambda: _plain(follow(self._value(chosen, field), links)))

    def _value(self, chosen: _Selection | Filtered, field: str) -> Any:
        """The nearest object's, though a flag is true if any has it."""
        id = chosen.nearest()
        value = None if id is None else self._kitchen.field(id, field)
        return chosen.flag(field)() if isinstance(value, bool) else value

    def catalogue(self) -> list[str]:
        plan, names = self._kitchen.plan, ["agent"]
        for kind, ids in sorted(plan.kinds.items()):
            letters = "".join(plan.things[id].flags for id in ids)
            flags = [flag for letter, flag in _ALLOWS.items() if letter in letters]
            names += [kind, *(f"{kind}.{flag}" for flag in [*flags, "visible"])]
            picking = [flag for flag in flags if len(ids) > 1 and flag != "held"]
            names += [f"{kind}[{when}{flag}]" for flag in picking for when in ("", "now ")]
        return [*names, *self.label_names(), "info.plan", "action"]

    # What a learner sees

    def arrays(self) -> dict[str, Array]:
        if self.wrapped_view:
            return super().arrays()
        kinds = {"image": "image", "pose": "pose"}
        return {
            name: Array.model_validate(
                {"kind": kinds.get(name, "vector"), "shape": box.shape, "dtype": str(box.dtype)}
            )
            for name, box in observation_space(self.pixels).items()
        }

    def observe(self) -> bytes:
        if self.wrapped_view:
            return super().observe()
        kitchen = self._kitchen
        seen = (kitchen.picture().data,) if self.pixels else kitchen.state()
        return b"".join((*seen, POSE.pack(*kitchen.pose)))

    def own_action_names(self) -> list[str]:
        return list(ACTIONS)

    def idle_actions(self) -> int:
        # From pixels, the agent must see for itself what is in front of it.
        if self.pixels or not self.by_the_rules:
            return 0
        kitchen = self._kitchen
        return (
            (not kitchen.way_is_free()) << MOVE_AHEAD
            | (kitchen.to_close is None) << CLOSE
            | (kitchen.to_switch_off is None) << SWITCH_OFF
        )

    def own_time_limit(self) -> int:
        return self._kitchen.max_steps

    def reach(self) -> float:
        return 16.0

    def hasten(self) -> None:
        self._kitchen.observed = self.reads_obs or not self._unmodified


class ThorAdapter(KitchenAdapter):
    slow = True
    lanes = 4  # each is a Unity process


_INFO = ("plan", "simulator_lost")
_ALLOWS = {"o": "open", "t": "on", "p": "held"}


def _field(name: str, fields: list[str], short: dict[str, str]) -> str:
    """AI2-THOR's own spelling of a field that a spec may also write in snake case."""
    spellings = {**short, **{snake_case(field): field for field in fields}}
    if snake_case(name) not in spellings:
        raise FactError(f"this kitchen has no field `{name}`. {nearest(name, spellings)}")
    return spellings[snake_case(name)]


def _plain(value: Any) -> Any:
    """A whole vector becomes a `point3`: the floor's two axes, then the height."""
    if isinstance(value, dict) and value.keys() == {"x", "y", "z"}:
        return value["x"], value["z"], value["y"]
    return value
