"""Mastodon statuses."""

import html
import re
from urllib.parse import urlsplit

from hmg.pipeline.readers.platforms.post import NOTHING, Post, Record, dig, each, including, paragraphs

_BREAK = re.compile(r"<br\b[^<>]*>|</(p|li|blockquote|pre|h\d)>")
_TAG = re.compile(r"<[^<>]*>")
_ANCHOR = re.compile(r"<a\s[^<>]*>")


def is_status(record: Record) -> bool:
    return "content" in record and dig(record, "account", "acct") is not None


def from_status(status: Record) -> Post:
    content, card = status["content"] or "", status.get("card") or NOTHING
    # Hashtags, mentions and links are cut up by spans, which must leave no space behind.
    text = html.unescape(_TAG.sub("", _BREAK.sub("\n", content)))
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
    }
    for other in (status.get("reblog"), dig(status, "quote", "quoted_status")):
        if other:
            post = including(post, from_status(other))
    return post


def _account(account: Record) -> str:
    """A server leaves its own name out of its accounts'."""
    name, server = account["acct"], urlsplit(account.get("url") or "").hostname
    return name if "@" in name or not server else f"{name}@{server}"
