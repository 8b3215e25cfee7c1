"""Find the posts inside a JSON value: a page, a feed, a thread, or an envelope of any other kind."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from hmg.cleaning import hints
from hmg.cleaning.columns import FIELD_OF, header_key
from hmg.cleaning.nested import leaves
from hmg.cleaning.profiles import TIME_KINDS, kind_of_value
from hmg.pipeline.readers.platforms import PAGES, TELLTALES, shape_of
from hmg.pipeline.readers.platforms.post import Record, Shape

# Lists of things that have words and may have times, but come with posts and are none.
_BESIDE_POSTS = re.compile(
    "(?i)users|accounts|members|contacts|profiles|participants|includes|errors|media|attachments|embeds"
    "|entities|links|urls|reactions|mentions|tags|rules|polls|places|images|files|sessions|fields"
)
_CAPTIONS = ("title", "headline", "message", "caption")  # An envelope may have these too.


class Item(NamedTuple):
    record: Any
    shape: Shape | None = None
    under: str = ""  # The key of its list. Records of different lists may have different fields.


def unwrap(record: Any, under: str = "") -> Iterator[Item]:
    """The posts inside `record`, or else the record itself."""
    if isinstance(record, list):
        for item in record:
            yield from unwrap(item, under)
    elif not isinstance(record, dict):
        yield Item(record)
    elif shape := shape_of(record):
        yield Item(record, shape)
        if shape.platform == "Reddit" and isinstance(record.get("replies"), dict):
            yield from unwrap(record["replies"])
    elif page := _page(record):
        yield from (Item(item, page[1]) for item in page[0])
    elif _has_text(record):
        yield Item(record, None, under)
        if not hints.REPLIES.isdisjoint(record):
            yield from _replies(record)
    else:
        yield from _inside(record, under)


def _page(record: Record) -> tuple[list[Any], Shape] | None:
    if TELLTALES.isdisjoint(record):
        return None
    return next(filter(None, (page(record) for page in PAGES)), None)


def _has_text(record: Record) -> bool:
    return any(isinstance(record[key], str) for key in _text_keys(tuple(record)))


@lru_cache(maxsize=1024)
def _text_keys(keys: tuple[str, ...]) -> list[str]:
    return [
        key for key in keys if FIELD_OF.get(header_key(key)) == "text" and header_key(key) not in _CAPTIONS
    ]


def _replies(record: Record) -> Iterator[Item]:
    for key, items in _lists({key: value for key, value in record.items() if key in hints.REPLIES}):
        yield from unwrap(items, key)


def _inside(record: Record, under: str) -> Iterator[Item]:
    parts = {key: value for key, value in record.items() if isinstance(value, dict | list)}
    wrapped = [key for key in parts if key in hints.WRAPPERS]
    if not parts:
        yield Item(record, None, under)
    elif (rows := _rows(record)) is not None:
        yield from unwrap(rows, under)
    elif shaped := [key for key, value in parts.items() if _holds_shapes(key, value)]:
        # Beside a feed's post stands the one that it answers, which was not collected.
        main = [key for key in shaped if key in hints.WRAPPERS]
        for key in [key for key in shaped if not main or key in main or key in hints.REPLIES]:
            yield from unwrap(parts[key], key)
    elif wrapped and (len(record) == 1 or "source_platform" in record):  # The second is Zeeschuimer's.
        yield from unwrap(parts[wrapped[0]], under)
    else:
        lists, is_post = list(_lists(parts)), _is_post(record)
        # An envelope may have a title and a time too. But then the posts in it have theirs.
        main_lists = [
            (key, items)
            for key, items in lists
            if key in hints.WRAPPERS - hints.REPLIES
            and (not is_post or any(_is_post(item) for item in items if isinstance(item, dict)))
        ]
        if not main_lists and (is_post or not lists):
            yield Item(record, None, under)
            yield from _replies(record)
        else:
            for key, items in main_lists or lists:
                yield from unwrap(items, key)


def _holds_shapes(key: str, value: Any) -> bool:
    if isinstance(value, list):
        return any(_holds_shapes(key, item) for item in value if isinstance(item, dict | list))
    if _BESIDE_POSTS.fullmatch(key):
        return False
    if shape_of(value) or _page(value):
        return True
    return any(_holds_shapes(name, part) for name, part in value.items() if isinstance(part, dict | list))


def _lists(record: Record) -> Iterator[tuple[str, list[Any]]]:
    """The lists in `record`, at any depth, whose items are or hold posts."""
    for key, value in record.items():
        if not isinstance(value, dict | list) or _BESIDE_POSTS.fullmatch(key):
            continue
        items = _rows(value) if isinstance(value, dict) else value
        if items is None:
            is_replies = re.search("(?i)comment|repl", key)
            yield from (("comments" if is_replies else inner, items) for inner, items in _lists(dict(value)))
        elif any(
            _is_post(item, timed=False) or any(_lists(item)) for item in items if isinstance(item, dict)
        ):
            yield key, items


def _is_post(record: Record, *, timed: bool = True) -> bool:
    """Whether the record has words of its own, outside its lists, and if it must be `timed`, a time."""
    has_words, has_time = False, not timed
    for keys, value in leaves(record):
        if isinstance(value, list) or ("0" in keys and "caption" not in keys[0]):
            continue
        words = hints.words_of(keys[-1])
        if not has_words:
            is_named = hints.TEXT.search(words) and not hints.NOT_TEXT.search(words)
            has_words = bool(is_named) or (isinstance(value, str) and kind_of_value(value) == "prose")
        if not has_time and not hints.NOT_POSTED.search(words):
            kind = kind_of_value(str(value))
            is_time = hints.TIME.search(words) or hints.POSTED.search(words)
            has_time = kind in TIME_KINDS and (kind != "epoch" or bool(is_time))
        if has_words and has_time:
            return True
    return False


def _rows(record: Record) -> list[Any] | None:
    """The rows of a table that is one object: by column, by row or with a header, as pandas writes."""
    values = list(record.values())
    if isinstance(record.get("columns"), list) and isinstance(record.get("data"), list):
        return [dict(zip(map(str, record["columns"]), row)) for row in record["data"]]
    if values and all(isinstance(value, dict) and value for value in values):
        if _are_ids(record):
            return values
        is_by_column = any(_text_keys(tuple(record.keys() - hints.WRAPPERS))) or all(map(_are_ids, values))
        if is_by_column and all(value.keys() == values[0].keys() for value in values):
            return [{name: column[row] for name, column in record.items()} for row in values[0]]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) > 0 for value in values):
        is_flat = not any(isinstance(value[0], dict) for value in values)
        return [dict(zip(record, row)) for row in zip(*values)] if is_flat and len(values) > 1 else None
    return None


def _are_ids(record: Record) -> bool:
    return all(re.search(r"^\d|\d{3}", key) for key in record)
