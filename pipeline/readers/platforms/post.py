"""The record that every platform's posts are mapped onto."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple, TypedDict

type Record = Mapping[str, Any]
NOTHING: Record = {}
_BREAK = re.compile(r"<br\b[^<>]*>|</(p|li|blockquote|pre|div|h\d)>")
_TAG = re.compile(r"<[a-zA-Z/!][^<>]*>")


class Post(TypedDict, total=False):
    """Values are as the platform wrote them: `hmg.posts` checks and converts them."""

    id: Any
    text: str
    created_at: Any
    author: Any
    tags: list[str]
    lat: Any
    lon: Any
    lang: Any
    url: str | None
    place: str | None
    platform_mentions: list[str]
    platform_links: list[str]
    edited_at: Any
    likes: Any
    reposts: Any
    repost_of: Any
    reposted_id: Any
    channel: Any
    given_id: str
    platform_author: Any
    read_as: str | None
    hmg_state: str  # See `hmg.cleaning.states`.


class Notice(NamedTuple):
    """A platform's word that a post or an account is gone."""

    about: Literal["ids", "given_ids", "tweets", "accounts"]  # A tweet may be named by the id of an edit.
    value: str
    passing: bool = False  # It may come back.
    private: bool = False  # It is still there for those with consent.
    undone: bool = False  # It has come back.


class Shape(NamedTuple):
    platform: str
    fits: Callable[[Record], bool]
    post: Callable[[Record], Post | Notice | None]  # None for what is not a post, such as a like.


type Page = tuple[list[Any], Shape] | None


def dig(record: Any, *keys: str) -> Any:
    """The value under `keys`, or None where the path ends early."""
    for key in keys:
        if not isinstance(record, dict):
            return None
        record = record.get(key)
    return record


def first_of(record: Any, paths: str) -> Any:
    """The value under the first of some dotted paths, written with spaces between them, that has one."""
    for keys in _split(paths):
        if (value := dig(record, *keys)) is not None:
            return value
    return None


@cache
def _split(paths: str) -> list[list[str]]:
    return [path.split(".") for path in paths.split()]


def by_paths(record: Record, table: Mapping[str, str]) -> Post:
    return {field: first_of(record, paths) for field, paths in table.items()}  # type: ignore[return-value]


def without_html(content: str) -> str:
    """Hashtags, mentions and links are cut up by spans, which must leave no space behind."""
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", content)))


def each(items: Iterable[Record] | None, key: str) -> list[Any]:
    return [value for item in items or () if (value := item.get(key))]


def paragraphs(*parts: str | None) -> str:
    """The parts on lines of their own, less those that repeat what is there: a title is often the text."""
    text = ""
    for part in parts:
        if part and (part := part.strip()) not in text:
            text = f"{text}\n{part}" if text else part
    return text


def including(post: Post, other: Post) -> Post:
    """`post`, with the words, tags, mentions and links of the one that it quotes or shares, if public."""
    if "hmg_state" in other:
        return post
    post["text"] = paragraphs(post["text"], other["text"])
    for name in ("tags", "platform_mentions", "platform_links"):
        if other[name]:
            post[name] = list(dict.fromkeys(post[name] + other[name]))
    return post
