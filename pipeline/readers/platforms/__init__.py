"""Recognise a platform's record by its shape, and map it onto a post."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from hmg.cleaning.columns import FIELD_OF, header_key
from hmg.pipeline.readers.platforms import bluesky, mastodon, reddit, twitter
from hmg.pipeline.readers.platforms.post import Post, Record

MAX_WRAPPERS = 5
_WRAPPERS = {
    "data",
    "statuses",
    "feed",
    "posts",
    "post",
    "tweets",
    "tweet",
    "children",
    "results",
    "items",
    "records",
}


class Shape(NamedTuple):
    platform: str
    fits: Callable[[Record], bool]
    post: Callable[[Record], Post | None]  # None for what is not a post, such as a like.


SHAPES = (
    Shape("Twitter", twitter.is_v1, twitter.from_v1),
    Shape("Twitter", twitter.is_twarc_row, twitter.from_twarc_row),
    Shape("Twitter", twitter.is_minet_row, twitter.from_minet_row),
    Shape("Twitter", twitter.is_v2, twitter.from_v2),
    Shape("Bluesky", bluesky.is_event, bluesky.from_event),
    Shape("Bluesky", bluesky.is_view, bluesky.from_view),
    Shape("Mastodon", mastodon.is_status, mastodon.from_status),
    Shape("Reddit", reddit.is_item, reddit.from_item),
)


def shape_of(record: Record) -> Shape | None:
    for shape in SHAPES:
        if shape.fits(record):
            return shape
    return None


def unwrap(record: Any, depth: int = 0) -> Iterator[tuple[Any, Shape | None]]:
    """The items of a page, feed or listing, or else the record itself, each with its shape if it has one."""
    if not isinstance(record, dict):
        yield record, None
    elif (shape := shape_of(record)) or depth == MAX_WRAPPERS:
        yield record, shape
    elif "data" in record and isinstance(record.get("includes"), dict):
        mapping = partial(twitter.from_v2, includes=twitter.index_includes(record["includes"]))
        shape = Shape("Twitter", twitter.is_v2, lambda tweet: mapping(tweet) if "text" in tweet else None)
        yield from ((tweet, shape) for tweet in _items(record["data"]))
    elif (inner := _wrapped(record)) is not None:
        for item in inner:
            yield from unwrap(item, depth + 1)
    else:
        yield record, None


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _wrapped(record: Record) -> list[Any] | None:
    if isinstance(next(iter(record.values()), None), dict) and _is_by_column(record):
        rows = dict.fromkeys(row for column in record.values() for row in column)
        return [{name: column.get(row) for name, column in record.items()} for row in rows]
    if _WRAPPERS.isdisjoint(record):
        return None
    if any(isinstance(value, str) and _is_text(key) for key, value in record.items()):
        return None
    parts = [
        _items(value) for key, value in record.items() if key in _WRAPPERS and isinstance(value, dict | list)
    ]
    return [item for part in parts for item in part] if parts else None


def _is_by_column(record: Record) -> bool:
    """Whether this is a whole table, as pandas writes one by default: {column: {row: value}}."""
    is_nested = all(isinstance(column, dict) for column in record.values())
    return is_nested and any(_is_text(key) for key in record.keys() - _WRAPPERS)


def _is_text(key: str) -> bool:
    return FIELD_OF.get(header_key(key)) == "text"
