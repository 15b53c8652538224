"""Dataclasses filled from what users write, each value checked against its field's type."""

import math
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import MISSING, Field, field, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

from rt_seg_ros.core.errors import SettingError

Filled = TypeVar("Filled")

_KINDS = {bool: "true or false", int: "whole numbers", float: "numbers", str: "text"}


def setting(
    default: Any,
    valid: str = "",
    *,
    between: tuple[float, float] | None = None,
    one_of: Collection[str] = (),
) -> Any:
    """A field whose limits hold for its value, or for each item of its list.

    `valid` describes the valid values in errors; without it, the limits do.
    """
    about = {"valid": valid or ", ".join(one_of), "between": between, "one_of": one_of}
    if isinstance(default, list | dict):
        return field(default_factory=default.copy, metadata=about)
    return field(default=default, metadata=about)


def filled(kind: type[Filled], values: object, where: object) -> Filled:
    """`where` names the file in errors. A key that is absent or empty keeps its default."""
    known = {each.name: each for each in fields(kind)}  # type: ignore[arg-type]
    if not isinstance(values, Mapping):
        raise _refusal(str(where), values, f"keys with values, of {', '.join(known)}")
    for key in values:
        SettingError.unless_one_of(f"a key in {where}", key, known)
    given = {key: value for key, value in values.items() if value is not None}
    for key, each in known.items():
        if key not in given and each.default is MISSING and each.default_factory is MISSING:
            raise SettingError(f"{key} in {where} is missing; add it")
    return kind(**{key: checked(known[key], given[key], f"{key} in {where}") for key in given})


def checked(about: "Field[Any]", value: object, name: str) -> Any:
    """The value in the field's type. `name` stands for it in errors."""
    return _converted(about.type, value, name, about.metadata)


def _converted(kind: Any, value: Any, name: str, limits: Mapping[str, Any]) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin is UnionType:  # only `X | None`
        return None if value is None else _converted(parts[0], value, name, limits)
    if origin is Literal:
        return _scalar(str, value, name, {"one_of": parts, "valid": ", ".join(parts)})
    if origin is dict:
        if not isinstance(value, Mapping):
            raise _refusal(name, value, "keys with values")
        return {str(key): _converted(parts[1], value[key], name, limits) for key in value}
    if isinstance(kind, type) and is_dataclass(kind):
        return filled(kind, value, name)
    if hasattr(kind, "_fields"):  # a NamedTuple
        return kind(*_items(tuple(kind.__annotations__.values()), value, name, limits))
    if origin in (list, tuple):
        return origin(_items((*parts, ...) if origin is list else parts, value, name, limits))
    return _scalar(kind, value, name, limits)


def _items(kinds: tuple[Any, ...], value: Any, name: str, limits: Mapping[str, Any]) -> list[Any]:
    """One value stands for a list of one."""
    items = value if isinstance(value, list | tuple) else [value]
    kinds = kinds[:1] * len(items) if ... in kinds else kinds
    if len(items) != len(kinds):
        raise _refusal(name, value, f"a list of {len(kinds)}")
    return [_converted(*pair, name, limits) for pair in zip(kinds, items, strict=True)]


def _scalar(kind: type, value: object, name: str, limits: Mapping[str, Any]) -> Any:
    between, one_of = limits.get("between"), limits.get("one_of")
    result = _read_as(kind, value)
    if (
        result is None
        or (between and not between[0] <= result <= between[1])
        or (one_of and result not in one_of)
    ):
        span = f" {between[0]} to {between[1]}" if between else ""
        raise _refusal(name, value, limits.get("valid") or _KINDS[kind] + span)
    return result


def _read_as(kind: type, value: object) -> Any:
    """By way of text, because YAML reads 3e-3 as text and a name such as 2024 as a number."""
    if not isinstance(value, str | int | float) or (isinstance(value, bool) and kind is not bool):
        return None
    if kind is bool:
        return {"true": True, "false": False}.get(str(value).lower())
    if kind is str:
        return str(value)
    try:
        number = float(str(value))
    except ValueError:
        return None
    return kind(number) if math.isfinite(number) and kind(number) == number else None


def _refusal(name: str, value: object, valid: str) -> SettingError:
    return SettingError(f"{name} is {reprlib.repr(value)}; valid values: {valid}")
