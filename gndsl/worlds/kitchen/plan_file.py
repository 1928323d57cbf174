"""Reads floor plans from a JSON file."""

import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, field_validator

from gndsl.worlds.kitchen.floor import Floor
from gndsl.worlds.kitchen.plan import FloorPlan
from gndsl.worlds.kitchen.things import FLAG_FIELDS, Box, Thing
from gndsl_compiler.errors import GndslError

MOST_BYTES = 20_000_000
MOST_CELLS = 10_000
MOST_OBJECTS = 1_000

_Index = Annotated[int, Field(ge=-400, le=400)]
_Metres = Annotated[float, Field(ge=-1000, le=1000)]
_Length = Annotated[float, Field(ge=0, le=1000)]
_Place = tuple[_Metres, _Metres, _Metres]
_Size = tuple[_Length, _Length, _Length]
_Yaw = Annotated[float, Field(allow_inf_nan=False)]
_Id = Annotated[str, Field(pattern="^[A-Za-z]")]
_Flags = Annotated[str, Field(pattern=f"^[{''.join(FLAG_FIELDS)}]*$")]


class _Fixture(BaseModel):
    id: str | None = None
    position: _Place
    yaw: _Yaw = 0
    aabb_centre: _Place
    aabb_size: _Size

    def thing(self, type: str, flags: str) -> Thing:
        box = Box.around(self.aabb_centre, self.aabb_size)
        return Thing(self.id or type, type, self.position, self.yaw, box, flags)


class _Kitchen(BaseModel):
    cells: list[tuple[_Index, _Index]] = Field(min_length=1, max_length=MOST_CELLS)
    fridge: _Fixture | None = None
    light_switch: _Fixture | None = None
    objects: list[tuple[_Id, _Place, _Yaw, _Place, _Size, _Flags]] = Field(
        [], max_length=MOST_OBJECTS
    )

    @field_validator("objects")
    @classmethod
    def _one_id_each(cls, objects: list[Any]) -> list[Any]:
        for id, count in Counter(row[0] for row in objects).items():
            if count > 1:
                raise ValueError(f"two objects have the id {id!r}; number them, as in 'Cabinet|2'")
        return objects

    def plan(self, name: str) -> FloorPlan:
        things = [
            Thing(id, _type_in(id), position, yaw, Box.around(centre, size), flags)
            for id, position, yaw, centre, size, flags in self.objects
        ]
        if self.fridge:
            things.append(self.fridge.thing("Fridge", "o"))
        if self.light_switch:
            things.append(self.light_switch.thing("LightSwitch", "tT"))
        return FloorPlan(name, Floor(self.cells), things)


class _File(BaseModel):
    kitchens: dict[str, _Kitchen] = Field(min_length=1)


def _type_in(id: str) -> str:
    """It comes first, but a part carries its own last: `Sink|-01.90|+00.97|-01.50|SinkBasin`."""
    own = re.sub(r"^\w+(\|[-+.\d]+){3}\|(?=[A-Za-z])", "", id)
    return str(re.findall(r"[A-Za-z]+(?:_[a-z]+(?![a-z\d]))*", own)[0])


def load_plans(path: Path) -> list[FloorPlan]:
    try:
        if not path.is_file():
            raise GndslError(
                f'There is no plan file {path}. `plans` takes a file, a count or "unseen".'
            )
        status = path.stat()
        if status.st_size > MOST_BYTES:
            raise GndslError(f"{path} is larger than {MOST_BYTES // 10**6} MB.")
        return _load(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    except UnicodeDecodeError:
        raise GndslError(f"{path}: the file is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise GndslError(f"Cannot read the plans in {path}: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
        where = f"{path}: {place[1:]}" if place else path
        raise GndslError(f"{where}: {problem['msg'].removeprefix('Value error, ')}.") from None


@lru_cache(4)
def _load(path: Path, version: tuple[int, ...]) -> list[FloorPlan]:
    """Every lane shares the plans, and what has been worked out about them."""
    file = _File.model_validate_json(path.read_text(encoding="utf-8-sig"))
    return [kitchen.plan(name) for name, kitchen in file.kitchens.items()]
