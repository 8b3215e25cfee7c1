"""Reddit comments and submissions, from the dumps or the API."""

import re

from hmg.cleaning.nested import decoded
from hmg.cleaning.states import NOTICE, PRIVATE, REMOVED
from hmg.pipeline.readers.platforms.post import Post, Record, paragraphs

_SITE = "https://www.reddit.com"
_NOTICE = re.compile(NOTICE)
_LINK = re.compile(r"""https?://(?:[^\s<>()\[\]]|\([^\s<>()\[\]]*\))+(?<![.,;:!?*"'])""")
_MENTION = re.compile(r"(?<![\w/])/?u/([\w-]{3,20})")


def is_item(record: Record) -> bool:
    is_comment = "body" in record and "title" not in record
    is_reddit = (
        "subreddit" in record or "was_comment" in record or "selftext" in record or "link_id" in record
    )
    return (
        is_reddit and "created_utc" in record and (is_comment or "title" in record) and "text" not in record
    )


def from_item(item: Record) -> Post:
    is_comment, number = not item.get("title"), re.sub("^t[13]_", "", str(item.get("id") or ""))
    shared = decoded(item.get("crosspost_parent_list"))
    holders = (item, shared[0]) if shared and isinstance(shared, list) else (item,)
    parts = [part for each in holders for name in ("title", "selftext", "body") if (part := each.get(name))]
    kept = [part for part in parts if part[0] != "[" or not _NOTICE.fullmatch(part.strip())]
    text = paragraphs(*kept)
    path, thread = item.get("permalink"), (item.get("link_id") or "").removeprefix("t3_")
    if not path and number and (thread or not is_comment):
        path = f"/comments/{thread}/_/{number}/" if is_comment else f"/comments/{number}/"
    target = item.get("url") or ""
    is_link = target.startswith("http") and f"/comments/{number}/" not in target
    links = [*(_LINK.findall(text) if "http" in text else ()), *([target] if is_link else [])]
    post: Post = {
        # Comments and submissions are numbered apart, so only the full name is unique.
        "id": f"{'t1' if is_comment else 't3'}_{number}" if number else None,
        "text": text,
        "created_at": item["created_utc"],
        "author": item.get("author"),
        "url": _SITE + path if path and path.startswith("/") else path,
        "platform_mentions": _MENTION.findall(text) if "u/" in text else [],
        "platform_links": list(
            dict.fromkeys(link.replace("&amp;", "&").replace("\\_", "_") for link in links)
        )
        if links
        else [],
        "likes": item.get("score"),
    }
    if (edited := item.get("edited")) and edited not in (True, "True", "False"):
        post["edited_at"] = edited
    if len(holders) == 2:
        post["repost_of"] = holders[1].get("author")
    if len(kept) < len(parts):  # What is left is later than any copy with the whole text.
        post["edited_at"] = item.get("retrieved_on") or post.get("edited_at") or item["created_utc"]
        if not text:
            post["hmg_state"] = REMOVED
    is_message = str(item.get("name")).startswith("t4_") or str(item.get("was_comment")) == "False"
    if is_message or item.get("subreddit_type") == "private":
        post["hmg_state"] = PRIVATE
        post["id"] = f"t4_{number}" if is_message else post["id"]
    return post
