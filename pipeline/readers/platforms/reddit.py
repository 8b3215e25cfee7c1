"""Reddit comments and submissions, from the dumps or the API."""

import re

from hmg.pipeline.readers.platforms.post import Post, Record, paragraphs

_SITE = "https://www.reddit.com"
_GONE = ("[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]")
_LINK = re.compile(r"https?://[^\s<>()\[\]]*[^\s<>()\[\].,;:!?*\"']")
_MENTION = re.compile(r"(?<![\w/])/?u/([\w-]{3,20})")


def is_item(record: Record) -> bool:
    is_comment = "body" in record and "title" not in record
    is_reddit = "subreddit" in record or "selftext" in record or "link_id" in record
    return (
        is_reddit and "created_utc" in record and (is_comment or "title" in record) and "text" not in record
    )


def from_item(item: Record) -> Post:
    is_comment, number = not item.get("title"), re.sub("^t[13]_", "", str(item.get("id") or ""))
    shared = (item.get("crosspost_parent_list") or [{}])[0]
    parts = [each.get(name) for each in (item, shared) for name in ("title", "selftext", "body")]
    text = paragraphs(*(part for part in parts if part not in _GONE))
    path, thread = item.get("permalink"), (item.get("link_id") or "").removeprefix("t3_")
    if not path and number and (thread or not is_comment):
        path = f"/comments/{thread}/_/{number}/" if is_comment else f"/comments/{number}/"
    target = item.get("url") or ""
    is_link = target.startswith("http") and f"/comments/{number}/" not in target
    return {
        # Comments and submissions are numbered apart, so only the full name is unique.
        "id": f"{'t1' if is_comment else 't3'}_{number}" if number else None,
        "text": text,
        "created_at": item["created_utc"],
        "author": item.get("author"),
        "url": _SITE + path if path and path.startswith("/") else path,
        "platform_mentions": _MENTION.findall(text) if "u/" in text else [],
        "platform_links": list(dict.fromkeys([*_LINK.findall(text), *([target] if is_link else [])])),
    }
