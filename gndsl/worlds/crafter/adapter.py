"""Crafter's facts, all of which a player knows, and the actions that would do nothing."""

from collections.abc import Mapping
from functools import partial
from typing import cast

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.costs import LEAST, Costs
from gndsl.worlds.crafter.env import COLUMN, MATERIALS, ROW, THINGS, Crafter
from gndsl.worlds.crafter.game import constants
from gndsl.worlds.facts import Fact
from gndsl.worlds.unmodified import changes_observation, is_unmodified

_BITS = {name: 1 << action for action, name in enumerate(constants.actions)}
_ASLEEP = sum(_BITS.values()) - _BITS["noop"]
_RESTED = constants.items["energy"]["max"]
_STRUCK = ("cow", "zombie", "skeleton", "plant-ripe")

# name -> the view's channel, and the kind there
_KINDS = {name: (0, kind) for kind, name in enumerate(MATERIALS) if kind} | {
    name.replace("plant-ripe", "fruit"): (1, kind)
    for kind, name in enumerate(THINGS)
    if name == "plant" or name in _STRUCK
}


class CrafterAdapter(Adapter):
    stride = 1.0
    lanes = 32
    slow = True
    costs = Costs(reset=LEAST["reset"])
    moves_by_itself = True

    def attach(self) -> None:
        self._crafter = cast(Crafter, self.env.unwrapped)
        self.by_the_rules = is_unmodified(self.env, "gndsl")
        if self.pixels and not changes_observation(self.env):
            self._crafter.show_pixels()
        game = self._crafter.game
        self._facts = {
            **{name: Fact(partial(self._held, name), "int") for name in constants.items},
            **{name: Fact(partial(self._done, name), "int") for name in constants.achievements},
            "sleeping": Fact(lambda: game.player.sleeping, "bool"),
            "daylight": Fact(lambda: float(game.world.daylight), "float"),
        }
        for name, (channel, kind) in _KINDS.items():
            self._facts[f"sees.{name}"] = Fact(partial(self._sees, channel, kind), "bool")
            self._facts[f"near.{name}"] = Fact(partial(self._near, channel, kind), "bool")
            self._facts[f"ahead.{name}"] = Fact(partial(self._ahead, channel, kind), "bool")

    def _held(self, item: str) -> int:
        return int(self._crafter.game.player.inventory[item])

    def _done(self, achievement: str) -> int:
        return int(self._crafter.game.player.achievements[achievement])

    def _sees(self, channel: int, kind: int) -> bool:
        return kind in self._crafter.view[..., channel].tobytes()

    def _near(self, channel: int, kind: int) -> bool:
        """Within the reach of crafting."""
        cells = self._crafter.view[ROW - 1 : ROW + 2, COLUMN - 1 : COLUMN + 2, channel]
        return kind in cells.tobytes()

    def _ahead(self, channel: int, kind: int) -> bool:
        return bool(self._crafter.ahead[channel] == kind)

    def own_fact(self, head: str, name: str) -> Fact | None:
        return self._facts.get(name)

    def catalogue(self) -> list[str]:
        return [*self.label_names(), *self._facts, "action", "reward", "terminated"]

    def own_action_names(self) -> list[str]:
        return list(_BITS)

    def idle_actions(self) -> int:
        # From pixels, the agent must see for itself what it can do.
        if self.pixels or not self.by_the_rules:
            return 0
        player = self._crafter.game.player
        held, (below, above) = player.inventory, self._crafter.ahead.tolist()
        if player.sleeping and held["energy"] < _RESTED:
            return _ASLEEP

        def has(needs: Mapping[str, int]) -> bool:
            return all(held[item] >= amount for item, amount in needs.items())

        material, source = MATERIALS[below], constants.collect.get(MATERIALS[below])
        useful = THINGS[above] in _STRUCK if above else source and has(source["require"])
        idle: int = _BITS["do"] * (not useful) | _BITS["sleep"] * (held["energy"] >= _RESTED)
        for name, rule in constants.place.items():
            if above or material not in rule["where"] or not has(rule["uses"]):
                idle |= _BITS[f"place_{name}"]
        near = {name for name in ("table", "furnace") if self._near(*_KINDS[name])}
        for name, rule in constants.make.items():
            if not (near.issuperset(rule["nearby"]) and has(rule["uses"])):
                idle |= _BITS[f"make_{name}"]
        return idle

    def own_time_limit(self) -> int:
        return self._crafter.max_steps

    def reach(self) -> float:
        return 25.0
