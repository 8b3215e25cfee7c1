"""Values inside nested records, which count as columns with dotted names."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

type Keys = tuple[str, ...]
MAX_DEPTH = 8
MAX_WRITTEN_CHARACTERS = 100_000


def decoded(cell: Any) -> Any:
    """The object or list that a CSV cell spells in JSON or Python, or else the cell."""
    if isinstance(cell, str) and cell.startswith(('{"', "{'", "[{")) and len(cell) <= MAX_WRITTEN_CHARACTERS:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(cell) if '"' in cell[:3] else _literal(ast.parse(cell, mode="eval").body)
    return cell


def _literal(node: ast.expr | None) -> Any:
    """As `ast.literal_eval`, but anything else, such as `datetime(...)` or `nan`, is None."""
    if isinstance(node, ast.Dict):
        return {str(_literal(key)): _literal(value) for key, value in zip(node.keys, node.values)}
    if isinstance(node, ast.List):
        return [_literal(item) for item in node.elts]
    return ast.literal_eval(node) if isinstance(node, ast.Constant | ast.UnaryOp) else None


def leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Every plain value or list, with the way to it. A list of one object counts as that object."""
    if isinstance(value, list | np.ndarray) and len(value) == 1 and isinstance(value[0], dict):
        yield from leaves(value[0], (*keys, "0"))
    elif not isinstance(value, dict):
        yield keys, value
    elif len(keys) < MAX_DEPTH:
        for key, inner in value.items():
            yield from leaves(inner, (*keys, str(key)))


def value_at(value: Any, keys: Keys) -> Any:
    """The value under `keys`, or None where the way ends early."""
    for key in keys:
        if isinstance(value, str):
            value = decoded(value)
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list | np.ndarray) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value
