"""Tweets as collecting tools save them, and Twitter's records that are no public tweets."""

import json
import re
from typing import Any

from hmg.cleaning.states import PRIVATE
from hmg.pipeline.readers.platforms.post import Notice, Post, Record, by_paths, dig, each, first_of
from hmg.pipeline.readers.platforms.twitter import from_v1, joined_with, tweet_of

_TWARC = {"likes": "public_metrics.like_count", "reposts": "public_metrics.retweet_count"}
_MINET = {"likes": "like_count", "reposts": "retweet_count", "platform_author": "user_id"}
_SCRAPED = {  # snscrape and twscrape
    "text": "rawContent content",
    "created_at": "date",
    "author": "user.username",
    "platform_author": "user.id",
    "place": "place.fullName",
    "likes": "likeCount",
    "reposts": "retweetCount",
}
_WEB = {  # The website's own responses, which twscrape and Zeeschuimer save, as the parts of API v1.1.
    "retweeted_status": "legacy.retweeted_status_result.result retweeted_status_result.result",
    "quoted_status": "quoted_status_result.result",
}
_WEB_USER = {
    "id_str": "rest_id",
    "screen_name": "core.screen_name legacy.screen_name",
    "protected": "privacy.protected legacy.protected",
}
_TWEET_IN_NOTICE = "status.id_str status.id tweet.id post.id tweet.id_str"
_USER_IN_NOTICE = "user.id_str user.id id_str id"
_ACCOUNT_NOTICES: dict[str, dict[str, bool]] = {
    "user_delete": {},
    "user_suspend": {"passing": True},
    "user_withheld": {"passing": True},
    "user_protect": {"passing": True, "private": True},
    **{f"user_un{action}": {"undone": True} for action in ("delete", "suspend", "protect")},
}
_TWEET_NOTICES = ("delete", "status_withheld", "withheld", "drop")
_MESSAGES = {
    "messageCreate": "messageCreate.text",
    "message_create": "message_create.message_data.text",
    "direct_message": "direct_message.text",
    "dm_conversation_id": "text",
}
OTHER_KEYS = frozenset([*_ACCOUNT_NOTICES, *_TWEET_NOTICES, *_MESSAGES, "resource_type", "action"])


def is_twarc_row(record: Record) -> bool:
    return "entities.mentions" in record and "author_id" in record and "text" in record


def is_minet_row(record: Record) -> bool:
    return "mentioned_names" in record and "timestamp_utc" in record and "text" in record


def from_twarc_row(row: Record) -> Post:
    def items(column: str, key: str = "") -> list[Any]:
        cell = row.get(column) or []
        found = json.loads(cell) if isinstance(cell, str) else cell
        return [item.get(key) if isinstance(item, dict) else item for item in found]

    urls = [{"expanded_url": url} for url in items("entities.urls", "expanded_url")]
    mentions = [row.get("retweeted_username"), *items("entities.mentions", "username")]
    first = next(iter(re.findall(r"\d{15,}", str(row.get("edit_history_tweet_ids")))), None)
    post = tweet_of(row["id"], row, items("geo.coordinates.coordinates"), urls, first) | {
        "text": row["text"].replace("\\n", "\n"),
        "author": row.get("author.username") or row["author_id"],
        "platform_author": row["author_id"],
        "place": row.get("geo.full_name"),
        "tags": [tag.removeprefix("#") for tag in items("entities.hashtags", "tag")],
        "platform_mentions": [name.removeprefix("@") for name in mentions if name],
        "repost_of": row.get("retweeted_username"),
        "reposted_id": row.get("referenced_tweets.retweeted.id"),
    }
    post.update({field: row.get(name) for field, name in _TWARC.items()})
    return post | {"hmg_state": PRIVATE} if str(row.get("author.protected")).lower() == "true" else post


def from_minet_row(row: Record) -> Post:
    def items(column: str) -> list[str]:
        cell = row.get(column) or []
        return cell.split("|") if isinstance(cell, str) else cell

    urls = [{"expanded_url": url} for url in items("links")]
    in_address = re.search(r"/status/(\d+)$", row.get("url") or "")  # Where no spreadsheet rounds it.
    post = tweet_of(in_address[1] if in_address else row["id"], row, [row.get("lng"), row.get("lat")], urls)
    post |= by_paths(row, _MINET)
    return post | {
        "text": row["text"],
        "created_at": row["timestamp_utc"],
        "author": row.get("user_screen_name") or row.get("user_id"),
        "place": row.get("place_name"),
        "tags": items("hashtags"),
        "platform_mentions": items("mentioned_names"),
        "repost_of": row.get("retweeted_user"),
        "reposted_id": row.get("retweeted_id"),
    }


def is_scraped(record: Record) -> bool:
    is_tweet = "conversationId" in record and ("rawContent" in record or "renderedContent" in record)
    return is_tweet and isinstance(record.get("user"), dict)


def from_scraped(tweet: Record) -> Post:
    links = each(tweet.get("links"), "url") or tweet.get("outlinks") or []
    point = [dig(tweet, "coordinates", name) for name in ("longitude", "latitude")]
    first = (dig(tweet, "editState", "editTweetIds") or [None])[0]
    post = tweet_of(tweet["id"], tweet, point, [{"expanded_url": link} for link in links], first)
    post |= by_paths(tweet, _SCRAPED)
    post |= {
        "tags": tweet.get("hashtags") or [],
        "platform_mentions": each(tweet.get("mentionedUsers"), "username"),
    }
    if dig(tweet, "user", "protected"):
        post["hmg_state"] = PRIVATE
    for key, relation in (("retweetedTweet", "retweeted"), ("quotedTweet", "quoted")):
        if (other := tweet.get(key)) and is_scraped(other):
            post = joined_with(post, relation, from_scraped(other))
    return post


def is_web(record: Record) -> bool:
    return "rest_id" in record and dig(record, "legacy", "full_text") is not None


def from_web(tweet: Record) -> Post:
    return from_v1(_as_v1(tweet))


def _as_v1(tweet: Record) -> dict[str, Any]:
    legacy, note = tweet["legacy"], dig(tweet, "note_tweet", "note_tweet_results", "result")
    account = dig(tweet, "core", "user_results", "result") or {"rest_id": legacy.get("user_id_str")}
    edits = dig(tweet, "edit_control", "edit_tweet_ids") or [dig(tweet, "edit_control", "initial_tweet_id")]
    found = {**legacy, "id_str": tweet["rest_id"], "user": by_paths(account, _WEB_USER)}
    found["edit_history"] = {"initial_tweet_id": edits[0]}
    if note:
        found |= {"full_text": note["text"], "entities": note.get("entity_set") or legacy.get("entities")}
    for key, paths in _WEB.items():
        other = first_of(tweet, paths) or {}
        other = other.get("tweet") or other  # One whose reach is limited is wrapped once more.
        found[key] = _as_v1(other) if is_web(other) else None
    if tweet.get("trusted_friends_info_result") or tweet.get("exclusive_tweet_info"):
        found["user"]["protected"] = True  # It is for a circle of friends, or for subscribers.
    return found


def is_other(record: Record) -> bool:
    """A compliance notice, a direct message, or the error that stands for a missing tweet."""
    if len(record) == 1 and (key := next(iter(record))) in (*_ACCOUNT_NOTICES, *_TWEET_NOTICES):
        return isinstance(record[key], dict)
    if "action" in record:
        return record["action"] == "delete" and "id" in record and "reason" in record
    is_error = "resource_type" in record and "detail" in record
    return is_error or any(key in record and first_of(record, path) for key, path in _MESSAGES.items())


def from_other(record: Record) -> Post | Notice | None:
    key, body = next(iter(record.items()))
    if key in _ACCOUNT_NOTICES:
        return Notice("accounts", str(first_of(body, _USER_IN_NOTICE)), **_ACCOUNT_NOTICES[key])
    if key in _TWEET_NOTICES:
        number = first_of(body, _TWEET_IN_NOTICE)  # A like can be deleted too.
        return Notice("tweets", str(number), passing=key != "delete") if number else None
    if "action" in record:  # A line of a batch compliance job.
        if record["reason"] in ("scrub_geo", "tweet_edited", "edited"):
            return None
        is_private = record["reason"] == "protected"
        return Notice("tweets", str(record["id"]), passing=record["reason"] != "deleted", private=is_private)
    if text := first_of(record, " ".join(_MESSAGES.values())):
        message = record.get("messageCreate") or record.get("direct_message") or record
        paths = {
            "id": "id_str id",
            "created_at": "createdAt created_at created_timestamp",
            "author": "senderId sender_id message_create.sender_id",
        }
        return by_paths(message, paths) | {"text": text, "hmg_state": PRIVATE}
    return None
