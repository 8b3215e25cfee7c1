"""Mastodon statuses, and the events of its streams."""

import html
import json
import re
from urllib.parse import urlsplit

from hmg.cleaning.states import PRIVATE
from hmg.pipeline.readers.platforms.post import (
    NOTHING,
    Notice,
    Page,
    Post,
    Record,
    Shape,
    dig,
    each,
    including,
    paragraphs,
    without_html,
)

_EVENTS = ("update", "status.update", "delete", "notification", "conversation", "filters_changed")
_ANCHOR = re.compile(r"<a\s[^<>]*>")


def is_status(record: Record) -> bool:
    return "content" in record and dig(record, "account", "acct") is not None


def is_deletion(record: Record) -> bool:
    return record.get("event") == "delete" and isinstance(record.get("payload"), str | int)


def from_deletion(event: Record) -> Notice:
    return Notice("given_ids", str(event["payload"]))


def page(event: Record) -> Page:
    """An event of a stream holds its status as a string of JSON."""
    if "payload" not in event or not ("stream" in event or event.get("event") in _EVENTS):
        return None
    return [event["payload"]], Shape("Mastodon", is_status, _from_payload)


def _from_payload(payload: Record | str) -> Post | None:
    content = json.loads(payload or "{}") if isinstance(payload, str) else payload or {}
    status = content.get("status") or content.get("last_status") or content
    return from_status(status) if is_status(status) else None


def from_status(status: Record) -> Post:
    content, card = status["content"] or "", status.get("card") or NOTHING
    text = without_html(content)
    anchors = [anchor for anchor in _ANCHOR.findall(content) if not re.search(r'mention|rel="tag', anchor)]
    links = [html.unescape(link) for anchor in anchors for link in re.findall(r'href="([^"]+)"', anchor)]
    post: Post = {
        "id": status.get("uri") or status["id"],  # Each server numbers the same status differently.
        "text": paragraphs(status.get("spoiler_text"), text, card.get("title")),
        "created_at": status.get("created_at"),
        "author": _account(status["account"]),
        "lang": status.get("language") or dig(status, "reblog", "language"),
        "url": status.get("url") or dig(status, "reblog", "url") or status.get("uri"),
        "tags": each(status.get("tags"), "name"),
        "platform_mentions": [_account(mention) for mention in status.get("mentions") or ()],
        "platform_links": list(dict.fromkeys(links or each([card], "url"))),
        "given_id": str(status.get("id") or ""),
        "edited_at": status.get("edited_at"),
        "likes": status.get("favourites_count"),
        "reposts": status.get("reblogs_count"),
    }
    if status.get("visibility") not in (None, "public", "unlisted") or status.get("local_only"):
        post["hmg_state"] = PRIVATE
    if boosted := status.get("reblog"):
        other = from_status(boosted)
        if other.pop("hmg_state", None):
            post["hmg_state"] = PRIVATE
        post |= {"repost_of": other["author"], "reposted_id": other["id"], "edited_at": other["edited_at"]}
        post = including(post, other)
    return including(post, from_status(quoted)) if (quoted := dig(status, "quote", "quoted_status")) else post


def _account(account: Record) -> str:
    """A server leaves its own name out of its accounts'."""
    name, server = account["acct"], urlsplit(account.get("url") or "").hostname
    return name if "@" in name or not server else f"{name}@{server}"
