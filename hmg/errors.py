"""The one family of exceptions that hmg raises on purpose, and how their messages show a value."""

import reprlib
from collections.abc import Iterable


class HmgError(Exception):
    """A problem that the user can fix. The message gives the place, the value and the next step."""


class InputError(HmgError):
    """Posts, labels or settings cannot be used as they are."""


class StoreError(HmgError):
    """A corpus, run or model folder cannot be read or written."""


def quoted(value: object, limit: int = 60) -> str:
    """A user's value for a message: short, and free of terminal control characters."""
    text = reprlib.repr(value) if isinstance(value, dict | list) else str(value)
    shown = repr(text[: limit + 1])
    return shown if len(shown) <= limit else shown[:limit] + "..."


def listed(names: Iterable[object]) -> str:
    return ", ".join(quoted(name, 30) for name in list(names)[:12])
