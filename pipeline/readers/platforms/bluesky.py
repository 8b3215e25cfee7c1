"""Bluesky posts: events of either Jetstream protocol, and the API's post views and records."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from hmg.cleaning.states import PRIVATE
from hmg.pipeline.readers.platforms.post import (
    NOTHING,
    Notice,
    Post,
    Record,
    dig,
    each,
    including,
    paragraphs,
)

COLLECTION = "app.bsky.feed.post"
MAX_CLOCK_ERROR_SECONDS = 3600
_FOR_MEMBERS = "!no-unauthenticated"
_HIDDEN = {_FOR_MEMBERS, "!hide", "!takedown", "!suspend"}


def is_event(record: Record) -> bool:
    if "payload" in record:
        return "jetstream" in str(dig(record, "payload", "$type"))
    return "did" in record and "time_us" in record


def is_view(record: Record) -> bool:
    if "uri" not in record:
        return False
    is_post = isinstance(record.get("record"), dict) or dig(record, "value", "$type") == COLLECTION
    return is_post or record.get("notFound") is True or record.get("blocked") is True


def from_event(message: Record) -> Post | Notice | None:
    event = message.get("payload") or message
    commit, seen = event.get("commit") or event, event.get("time_us") or event.get("time")
    account = event.get("account") or event
    if "active" in account:
        is_passing = account.get("status") != "deleted"
        is_gone = account.get("status") not in (
            "desynchronized",
            "throttled",
        )  # These are its server's troubles.
        return Notice("accounts", event["did"], is_passing, undone=account["active"]) if is_gone else None
    if commit.get("collection") == "app.bsky.actor.profile" and _FOR_MEMBERS in _labels(commit.get("record")):
        return Notice("accounts", event["did"], passing=True, private=True)
    if commit.get("collection") != COLLECTION:
        return None
    uri = f"at://{event['did']}/{COLLECTION}/{commit['rkey']}"
    if commit["operation"] == "delete":
        return Notice("ids", uri)
    if commit["operation"] == "update":
        return _post(uri, commit["record"], None) | {"edited_at": seen}
    return _post(uri, commit["record"], seen)


def from_view(view: Record) -> Post | None:
    record = view.get("record") or view.get("value")
    if f"/{COLLECTION}/" not in view["uri"] or not record:
        return None
    post = _marked(_post(view["uri"], record, view.get("indexedAt")), view, view.get("author"))
    post |= {"likes": view.get("likeCount"), "reposts": view.get("repostCount")}
    quoted = dig(view, "embed", "record", "record") or dig(view, "embed", "record")
    if dig(quoted, "value", "text") is None:
        return post
    return including(post, _marked(_content(quoted["value"]), quoted, quoted.get("author")))


def _labels(holder: Record | None) -> list[str]:
    """A view lists its labels. A record holds those that its author gave it under `values`."""
    labels = (holder and holder.get("labels")) or ()
    labels = labels.get("values") or () if isinstance(labels, dict) else labels
    return [label["val"] for label in labels if not label.get("neg")]


def _marked(post: Post, *holders: Record | None) -> Post:
    for holder in holders:
        if holder and holder.get("labels") and not _HIDDEN.isdisjoint(_labels(holder)):
            post["hmg_state"] = PRIVATE
    return post


def _post(uri: str, record: Record, seen: Any) -> Post:
    did, _, key = uri.removeprefix("at://").split("/")
    return _marked(_content(record), record) | {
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
