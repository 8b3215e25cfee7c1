"""The record that every platform's posts are mapped onto."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

Record: TypeAlias = Mapping[str, Any]
NOTHING: Record = {}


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


def dig(record: Any, *keys: str) -> Any:
    """The value under `keys`, or None where the path ends early."""
    for key in keys:
        if not isinstance(record, dict):
            return None
        record = record.get(key)
    return record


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
    """`post`, with the words, tags, mentions and links of the one that it quotes or shares."""
    post["text"] = paragraphs(post["text"], other["text"])
    for name in ("tags", "platform_mentions", "platform_links"):
        post[name] = list(dict.fromkeys(post[name] + other[name]))
    return post
