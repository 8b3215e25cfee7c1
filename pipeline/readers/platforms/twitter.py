"""Tweets: API v1.1 and v2, and the CSV files of twarc and minet."""

import json
import re
from collections.abc import Mapping
from typing import Any

from hmg.cleaning.ids import TWEET_ADDRESS
from hmg.pipeline.readers.platforms.post import NOTHING, Post, Record, dig, each, including, paragraphs

_NO_PAGE = re.compile(r"//t\.co/|pic\.(twitter|x)\.com|/status/\d+/(photo|video)/")
_V2_PARTS = ("referenced_tweets", "edit_history_tweet_ids", "public_metrics", "note_tweet", "entities", "geo")


def is_v1(record: Record) -> bool:
    has_text = "full_text" in record or "text" in record
    user = record.get("user")
    is_tweet = "id_str" in record and isinstance(user or record.get("entities"), dict)
    return has_text and (is_tweet or dig(user, "screen_name") is not None)


def is_v2(record: Record) -> bool:
    if "text" not in record or "id" not in record:
        return False
    if "author_id" in record or "edit_history_tweet_ids" in record or "conversation_id" in record:
        return any(isinstance(record.get(name), dict | list) for name in (*_V2_PARTS, "author"))
    return False


def is_twarc_row(record: Record) -> bool:
    return "entities.mentions" in record and "author_id" in record and "text" in record


def is_minet_row(record: Record) -> bool:
    return "mentioned_names" in record and "timestamp_utc" in record and "text" in record


def from_v1(tweet: Record) -> Post:
    full = tweet.get("extended_tweet") or tweet
    entities = full.get("entities") or NOTHING
    point = dig(tweet, "coordinates", "coordinates") or (dig(tweet, "geo", "coordinates") or [])[::-1]
    post = _tweet(tweet.get("id_str") or tweet.get("id"), tweet, point, entities.get("urls"))
    post |= {
        "text": full.get("full_text") or full.get("text") or "",
        "author": dig(tweet, "user", "screen_name") or dig(tweet, "user", "id_str"),
        "place": dig(tweet, "place", "full_name"),
        "tags": each(entities.get("hashtags"), "text"),
        "platform_mentions": each(entities.get("user_mentions"), "screen_name"),
    }
    post["text"] = paragraphs(
        post["text"], *(dig(url, "unwound", "title") for url in entities.get("urls") or ())
    )
    if original := tweet.get("retweeted_status"):
        post = _retweet(post, from_v1(original))
    return including(post, from_v1(quoted)) if (quoted := tweet.get("quoted_status")) else post


def index_includes(includes: Record) -> dict[str, dict[str, Record]]:
    """The users, tweets and places that a page of tweets refers to, by id."""
    return {
        kind: {item["id"]: item for item in includes.get(kind) or ()}
        for kind in ("users", "tweets", "places")
    }


def from_v2(tweet: Record, includes: Mapping[str, Mapping[str, Record]] = NOTHING, depth: int = 0) -> Post:
    """A flattened tweet holds what it refers to; one from a page finds it in `includes`."""
    note, geo = tweet.get("note_tweet") or NOTHING, tweet.get("geo") or NOTHING
    short = tweet.get("entities") or NOTHING
    entities = note.get("entities") or short
    urls = [*(short.get("urls") or ()), *(dig(note, "entities", "urls") or ())]
    author = tweet.get("author") or dig(includes, "users", tweet.get("author_id", ""))
    post = _tweet(tweet["id"], tweet, dig(geo, "coordinates", "coordinates"), urls)
    post |= {
        "text": paragraphs(note.get("text") or tweet["text"], *each(urls, "title")),
        "author": dig(author, "username") or tweet.get("author_id"),
        "place": geo.get("full_name") or dig(includes, "places", geo.get("place_id", ""), "full_name"),
        "tags": each(entities.get("hashtags"), "tag"),
        "platform_mentions": each(entities.get("mentions"), "username"),
    }
    for reference in sorted(tweet.get("referenced_tweets") or (), key=lambda one: one["type"] == "quoted"):
        other = reference if "text" in reference else dig(includes, "tweets", reference["id"])
        if other and depth < 2 and reference["type"] in ("retweeted", "quoted"):
            join = _retweet if reference["type"] == "retweeted" else including
            post = join(post, from_v2(other, includes, depth + 1))
    return post


def from_twarc_row(row: Record) -> Post:
    def items(column: str, key: str = "") -> list[Any]:
        cell = row.get(column) or []
        found = json.loads(cell) if isinstance(cell, str) else cell
        return [item.get(key) if isinstance(item, dict) else item for item in found]

    urls = [{"expanded_url": url} for url in items("entities.urls", "expanded_url")]
    mentions = [row.get("retweeted_username"), *items("entities.mentions", "username")]
    return _tweet(row["id"], row, items("geo.coordinates.coordinates"), urls) | {
        "text": row["text"].replace("\\n", "\n"),
        "author": row.get("author.username") or row["author_id"],
        "place": row.get("geo.full_name"),
        "tags": [tag.removeprefix("#") for tag in items("entities.hashtags", "tag")],
        "platform_mentions": [name.removeprefix("@") for name in mentions if name],
    }


def from_minet_row(row: Record) -> Post:
    def items(column: str) -> list[str]:
        cell = row.get(column) or []
        return cell.split("|") if isinstance(cell, str) else cell

    urls = [{"expanded_url": url} for url in items("links")]
    in_address = re.search(r"/status/(\d+)$", row.get("url") or "")  # Where no spreadsheet rounds it.
    return _tweet(in_address[1] if in_address else row["id"], row, [row.get("lng"), row.get("lat")], urls) | {
        "text": row["text"],
        "created_at": row["timestamp_utc"],
        "author": row.get("user_screen_name") or row.get("user_id"),
        "place": row.get("place_name"),
        "tags": items("hashtags"),
        "platform_mentions": items("mentioned_names"),
    }


def _tweet(number: Any, tweet: Record, point: list[Any] | None, urls: list[Any] | None) -> Post:
    lon, lat = point or (None, None)
    links = [
        url.get("unwound_url") or dig(url, "unwound", "url") or url.get("expanded_url") for url in urls or ()
    ]
    return {
        "id": number,
        "created_at": tweet.get("created_at"),
        "lang": tweet.get("lang"),
        "lat": lat,
        "lon": lon,
        "url": f"{TWEET_ADDRESS}{number}" if str(number).isdigit() else tweet.get("url"),
        "platform_links": [link for link in dict.fromkeys(links) if link and not _NO_PAGE.search(link)],
    }


def _retweet(post: Post, original: Post) -> Post:
    """A retweet's own text is cut short, and so may be its last tag or mention."""
    prefix = re.match(r"RT @(\w+): ", post["text"])
    post["tags"], post["platform_mentions"] = [], [prefix[1]] if prefix else []
    return including(post, original) | {"text": (prefix[0] if prefix else "") + original["text"]}
