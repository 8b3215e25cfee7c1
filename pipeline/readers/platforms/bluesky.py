"""Bluesky posts: events of either Jetstream protocol, and the API's post views."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from hmg.pipeline.readers.platforms.post import NOTHING, Post, Record, dig, each, including, paragraphs

COLLECTION = "app.bsky.feed.post"
MAX_CLOCK_ERROR_SECONDS = 3600


def is_event(record: Record) -> bool:
    return ("did" in record and "time_us" in record) or "jetstream" in str(dig(record, "payload", "$type"))


def is_view(record: Record) -> bool:
    return "uri" in record and isinstance(record.get("record"), dict)


def from_event(message: Record) -> Post | None:
    event = message.get("payload") or message
    commit = event.get("commit") or event
    if commit.get("collection") != COLLECTION or commit.get("operation") != "create":
        return None
    uri = f"at://{event['did']}/{COLLECTION}/{commit['rkey']}"
    return _post(uri, commit["record"], event.get("time_us") or event.get("time"))


def from_view(view: Record) -> Post | None:
    if f"/{COLLECTION}/" not in view["uri"]:
        return None
    post = _post(view["uri"], view["record"], view.get("indexedAt"))
    quoted = dig(view, "embed", "record", "record") or dig(view, "embed", "record")
    return including(post, _content(quoted["value"])) if dig(quoted, "value", "text") is not None else post


def _post(uri: str, record: Record, seen: Any) -> Post:
    did, _, key = uri.removeprefix("at://").split("/")
    return _content(record) | {
        "id": uri,
        "created_at": _time(record.get("createdAt"), seen),
        "author": did,  # Jetstream has no handles, and mentions name this too.
        "lang": (record.get("langs") or [None])[0],
        "url": f"https://bsky.app/profile/{did}/post/{key}",
    }


def _content(record: Record) -> Post:
    features = [feature for facet in record.get("facets") or () for feature in facet["features"]]
    card = dig(record, "embed", "external") or dig(record, "embed", "media", "external") or NOTHING
    return {
        "text": paragraphs(record.get("text"), card.get("title")),
        "tags": [*each(features, "tag"), *(record.get("tags") or ())],
        "platform_mentions": each(features, "did"),
        "platform_links": list(dict.fromkeys(each([*features, card], "uri"))),
    }


def _time(claimed: Any, seen: Any) -> Any:
    """The author's app sets `createdAt` as it likes, so it counts only if the server's time is near."""
    with suppress(ValueError, TypeError, OverflowError, OSError):
        server = (
            datetime.fromisoformat(seen) if isinstance(seen, str) else datetime.fromtimestamp(seen / 1e6, UTC)
        )
        if abs(datetime.fromisoformat(claimed) - server).total_seconds() <= MAX_CLOCK_ERROR_SECONDS:
            return claimed
    return seen or claimed
