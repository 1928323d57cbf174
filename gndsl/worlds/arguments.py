"""Checks the arguments of the bundled tasks."""

from numbers import Integral


def whole_number(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    limit = "up" if most is None else f"to {most:,}"
    raise ValueError(f"`{name}` must be a whole number from {least} {limit}, not {value!r}.")


def flag(name: str, value: object) -> bool:
    if isinstance(value, bool):
        return value
    raise ValueError(f"`{name}` must be true or false, not {value!r}.")
