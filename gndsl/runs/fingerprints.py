"""Tells whether the user's options and code are those of an earlier process. It runs neither."""

import hashlib
import inspect
import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

import numpy as np


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def describe(value: Any) -> Any:
    """An option as JSON data that is the same in every process."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case Mapping():
            return {str(key): describe(item) for key, item in value.items()}
        case list() | tuple():
            return [describe(item) for item in value]
        case set() | frozenset():
            return sorted(map(repr, value))
        case np.ndarray() | np.generic():
            return value.tolist()
        case partial():
            return describe([value.func, value.args, value.keywords])
        case CodeType():
            return describe([value.co_code, value.co_names, value.co_consts])
        case FunctionType():
            # Every lambda has the same name, so its code and the data that it reads count too.
            parts = [value.__code__, value.__defaults__, value.__kwdefaults__, _data_read(value)]
            return f"{value.__qualname__} ({digest(json.dumps(describe(parts)))})"
    return re.sub(r" at 0x\w+", "", repr(value))


def _data_read(function: FunctionType) -> list[Any]:
    """The plain data among its closure's variables and the globals that it names."""
    values = [function.__globals__.get(name) for name in function.__code__.co_names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has no value yet
            values.append(cell.cell_contents)
    return [value for value in values if _is_data(value)]


def _is_data(value: Any) -> bool:
    if isinstance(value, tuple | PurePath | np.generic):
        return True
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return value is not None


def name_of(function: Any) -> str:
    """As `module:function`. A string is a name already."""
    if isinstance(function, str):
        return function
    core = _core(function)
    return f"{core.__module__}:{core.__qualname__}"


def code_of(function: Any) -> str:
    """`PYTHON:DIGEST`. Comments and layout do not count; nor does state, which it may keep."""
    core = _core(function)
    code = getattr(core.__call__ if isinstance(core, type) else core, "__code__", None)
    return f"{sys.implementation.cache_tag}:{digest(json.dumps(describe(code)))}"


def same_code(old: str, new: str) -> bool:
    """True also where that cannot be told: each version of Python compiles in its own way."""
    return old == new or old.partition(":")[0] != new.partition(":")[0]


def _core(function: Any) -> Any:
    """The function inside any wrappers, or the class of an object that is called."""
    function = inspect.unwrap(function.func if isinstance(function, partial) else function)
    return function if hasattr(function, "__qualname__") else type(function)
