"""The archives that people download of their own accounts, which hold their private messages too."""

from hmg.cleaning.states import PRIVATE
from hmg.pipeline.readers.platforms.post import (
    Page,
    Post,
    Record,
    Shape,
    by_paths,
    each,
    paragraphs,
    without_html,
)

_EVERYONE = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")
_NOTE = {
    "id": "id",
    "created_at": "published",
    "edited_at": "updated",
    "author": "attributedTo",
    "url": "url",
}
_MESSAGE = {"text": "content", "created_at": "timestamp_ms", "author": "sender_name"}


def is_activity(record: Record) -> bool:
    """As in the `outbox.json` of Mastodon and other ActivityPub servers."""
    return "actor" in record and "object" in record and record.get("type") in ("Create", "Update", "Announce")


def from_activity(activity: Record) -> Post | None:
    note = activity["object"]
    if not isinstance(note, dict) or "content" not in note:  # A boost has only an address.
        return None
    tags = [tag for tag in note.get("tag") or () if tag.get("type") == "Hashtag"]
    post = by_paths(note, _NOTE) | {
        "text": paragraphs(note.get("summary"), without_html(note["content"])),
        "tags": [name.removeprefix("#") for name in each(tags, "name")],
    }
    audiences = [part.get(key) or () for part in (activity, note) for key in ("to", "cc")]
    is_public = any(name in audience for audience in audiences for name in _EVERYONE)
    return post if is_public else post | {"hmg_state": PRIVATE}


def conversation_page(thread: Record) -> Page:
    """A conversation in Messenger or on Instagram."""
    if "participants" not in thread or "thread_path" not in thread or "messages" not in thread:
        return None
    return thread["messages"], Shape("Messenger", bool, _from_message)


def _from_message(message: Record) -> Post:
    return by_paths(message, _MESSAGE) | {"hmg_state": PRIVATE}
