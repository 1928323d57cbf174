"""Checks a feature's value, as a trace, a scenario or Python gives it, and flattens it."""

import math
import reprlib
import unicodedata
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from gndsl_compiler.diagnostics import did_you_mean
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import SETS, WIDTHS, Feature

# A step may give a value to `@fact` in place of a feature's name.
FACT_MARK = "@"

_WANTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "point": "two numbers, x and y",
    "point3": "three numbers, x, y and z",
    "pose": "three numbers, x, y and a heading",
}


class FeatureError(GndslError):
    """A feature is unknown, was never set, or was given a value that it cannot have."""


def find_feature(space: Mapping[str, Feature], name: str) -> Feature:
    feature = space.get(name) or space.get(unicodedata.normalize("NFC", str(name)))
    if feature is None:
        hint = did_you_mean(str(name), space)
        raise FeatureError(f"there is no feature `{name}`" + (f"; {hint}" if hint else ""))
    return feature


def settings(
    space: Mapping[str, Feature], step: Mapping[str, Any]
) -> Iterator[tuple[Feature, Any]]:
    """The features that a step sets, and their values.

    A fact sets every feature that reads it, which may be none, so one trace can suit two specs.
    """
    for name, value in step.items():
        if name in space or not str(name).startswith(FACT_MARK):
            yield find_feature(space, name), value
    for feature in space.values() if not step.keys() <= space.keys() else ():
        if FACT_MARK + feature.fact in step:
            value = step[FACT_MARK + feature.fact]
            if type(value) is int and 0 <= value < len(feature.values):
                value = feature.values[value]  # an environment may give an enumeration by index
            is_pose = isinstance(value, list | tuple) and len(value) == WIDTHS["pose"]
            yield feature, value[:2] if is_pose and feature.type == "point" else value


def flatten(feature: Feature, value: Any) -> list[Any]:
    """The feature's columns, with a set whole. None is absent; a pose may lack its heading."""
    if feature.type in SETS:
        from gndsl_compiler.semantics.members import MembersError, whole_set

        try:
            return whole_set(feature, value, strict=True)
        except MembersError as error:
            raise FeatureError(f"feature `{feature.name}`: {error}") from None
    width = WIDTHS[feature.type]
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None:
        return [math.nan] * width
    if feature.type == "enum":
        if isinstance(value, str) and unicodedata.normalize("NFC", value) in feature.values:
            return [float(feature.values.index(unicodedata.normalize("NFC", value)))]
    elif feature.type == "bool":
        if value in (True, False):
            return [float(value)]
    elif isinstance(value, list | tuple) == (width > 1):
        parts = list(value) if width > 1 else [value]
        if feature.type == "pose" and len(parts) == 2:
            parts.append(0.0)
        if len(parts) == width and all(_is_number(part) for part in parts):
            floats = [_finite(feature, part) for part in parts]
            if feature.type != "int" or floats[0].is_integer():
                return floats
    wanted = _WANTED.get(feature.type) or f"one of {', '.join(feature.values)}"
    raise FeatureError(f"feature `{feature.name}` takes {wanted}, not {reprlib.repr(value)}")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _finite(feature: Feature, number: Any) -> float:
    # Compared before it is converted, since a huge integer has no float.
    if not -1e308 <= number <= 1e308:
        raise FeatureError(f"feature `{feature.name}` is not finite; write null if it is absent")
    return float(number)
