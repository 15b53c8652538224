"""The values in a config that is written as Python, found without running any of it."""

import ast
from typing import Any

_MAX_CHARACTERS = 1 << 18  # real ones have about ten thousand


def read_config(text: str) -> dict[str, Any]:
    """Its assignments. What only running would tell is `...`. Raises ValueError."""
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"it has over {_MAX_CHARACTERS} characters")
    names: dict[str, Any] = {}
    try:
        for statement in ast.parse(text).body:
            if isinstance(statement, ast.Assign):
                value = _value(statement.value, names)
                names |= {
                    each.id: value for each in statement.targets if isinstance(each, ast.Name)
                }
    except (SyntaxError, RecursionError, MemoryError) as error:  # the parser's stack is small
        raise ValueError(f"it is no Python: {error}") from error
    return names


def _value(node: ast.expr, names: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.Name(name):
            return names.get(name, ...)
        case ast.List(items) | ast.Tuple(items):
            return [_value(each, names) for each in items]
        case ast.Call(ast.Name("dict"), [], keywords):
            return _mapping([(each.arg, each.value) for each in keywords], names)
        case ast.Dict(keys, values):
            texts = [key and str(getattr(key, "value", "")) for key in keys]
            return _mapping(list(zip(texts, values, strict=True)), names)
    return ...


def _mapping(pairs: list[tuple[Any, ast.expr]], names: dict[str, Any]) -> Any:
    mapping: dict[str, Any] = {}
    for key, node in pairs:
        value = _value(node, names)
        if key is None and not isinstance(value, dict):  # None is the key of `**other`
            return ...
        mapping |= value if key is None else {key: value}
    return mapping
