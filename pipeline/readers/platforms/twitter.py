"""Tweets of API v1.1, in which X's archive is written too, and of API v2."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from hmg.cleaning.ids import TWEET_ADDRESS, tweet_milliseconds
from hmg.cleaning.states import DELETED, PRIVATE
from hmg.pipeline.readers.platforms.post import (
    NOTHING,
    Page,
    Post,
    Record,
    Shape,
    dig,
    each,
    first_of,
    including,
    paragraphs,
)

_NO_PAGE = re.compile(r"//t\.co/|pic\.(twitter|x)\.com|/status/\d+/(photo|video)/")
_STATUS = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+/status(?:es)?/(\d+).*")
_WITHHELD = ("has been withheld", "is temporarily unavailable because it violates")
_FIRST_ID = "edit_history.initial_tweet_id edit_info.edit.initialTweetId"
_V2_PARTS = (
    *(
        "referenced_tweets",
        "edit_history_tweet_ids",
        "note_tweet",
        "public_metrics",
        "entities",
        "geo",
        "author",
    ),
    *("referenced_posts", "edit_history_post_ids", "note_post"),  # X's newer names.
)
_V2_MARKS = ("author_id", "edit_history_tweet_ids", "edit_history_post_ids", "conversation_id")


def is_v1(record: Record) -> bool:
    if "full_text" not in record and "text" not in record:
        return False
    user = record.get("user")
    is_tweet = "id_str" in record and isinstance(user or record.get("entities"), dict)
    return is_tweet or dig(user, "screen_name") is not None


def is_v2(record: Record) -> bool:
    if "text" not in record or "id" not in record:
        return False
    is_marked = any(name in record for name in _V2_MARKS)
    return is_marked and any(isinstance(record.get(name), dict | list) for name in _V2_PARTS)


def page(record: Record) -> Page:
    if "data" not in record or not isinstance(includes := record.get("includes"), dict):
        return None
    index = {
        kind: {item["id"]: item for item in includes.get(kind) or ()}
        for kind in ("users", "tweets", "posts", "places")
    }
    index["tweets"] |= index["posts"]
    tweets = record["data"] if isinstance(record["data"], list) else [record["data"]]
    return tweets, Shape("Twitter", is_v2, partial(_from_page, index))


def _from_page(includes: Mapping[str, Mapping[str, Record]], item: Record) -> Post | None:
    if "text" not in item:
        return None
    post = from_v2(item, includes)
    return post | {"hmg_state": PRIVATE} if "dm_conversation_id" in item or "event_type" in item else post


def from_v1(tweet: Record) -> Post:
    full = tweet.get("extended_tweet") or tweet
    entities = full.get("entities") or NOTHING
    point = None
    if tweet.get("coordinates") or tweet.get("geo"):
        point = dig(tweet, "coordinates", "coordinates") or (dig(tweet, "geo", "coordinates") or [])[::-1]
    first = first_of(tweet, _FIRST_ID) if "edit_history" in tweet or "edit_info" in tweet else None
    urls, user = entities.get("urls"), tweet["user"] if isinstance(tweet.get("user"), dict) else NOTHING
    text = full.get("full_text") or full.get("text") or ""
    post = tweet_of(tweet.get("id_str") or tweet.get("id"), tweet, point, urls, first)
    post |= {
        "text": paragraphs(text, *(dig(url, "unwound", "title") for url in urls)) if urls else text.strip(),
        "author": user.get("screen_name") or user.get("id_str"),
        "platform_author": user.get("id_str") or user.get("id"),
        "place": dig(tweet, "place", "full_name"),
        "tags": each(entities.get("hashtags"), "text"),
        "platform_mentions": each(entities.get("user_mentions"), "screen_name"),
        "likes": tweet.get("favorite_count"),
        "reposts": tweet.get("retweet_count"),
    }
    _mark(post, text, user)
    if original := tweet.get("retweeted_status"):
        post = joined_with(post, "retweeted", from_v1(original))
    return including(post, from_v1(quoted)) if (quoted := tweet.get("quoted_status")) else post


def from_v2(tweet: Record, includes: Mapping[str, Mapping[str, Record]] = NOTHING, depth: int = 0) -> Post:
    """A flattened tweet holds what it refers to; one from a page finds it in `includes`."""
    note, geo = tweet.get("note_tweet") or tweet.get("note_post") or NOTHING, tweet.get("geo") or NOTHING
    short, counts = tweet.get("entities") or NOTHING, tweet.get("public_metrics") or NOTHING
    entities = note.get("entities") or short
    urls = [*(short.get("urls") or ()), *(dig(note, "entities", "urls") or ())]
    author = tweet.get("author") or dig(includes, "users", tweet.get("author_id", ""))
    versions = tweet.get("edit_history_tweet_ids") or tweet.get("edit_history_post_ids")
    post = tweet_of(
        tweet["id"], tweet, dig(geo, "coordinates", "coordinates"), urls, versions and versions[0]
    )
    post |= {
        "text": paragraphs(note.get("text") or tweet["text"], *each(urls, "title")),
        "author": dig(author, "username") or tweet.get("username") or tweet.get("author_id"),
        "platform_author": tweet.get("author_id"),
        "place": geo.get("full_name") or dig(includes, "places", geo.get("place_id") or "", "full_name"),
        "tags": each(entities.get("hashtags"), "tag"),
        "platform_mentions": each(entities.get("mentions"), "username"),
        "likes": counts.get("like_count"),
        "reposts": counts.get("retweet_count", counts.get("repost_count")),
    }
    _mark(post, tweet["text"], author)
    references = tweet.get("referenced_tweets") or tweet.get("referenced_posts") or ()
    for reference in sorted(references, key=lambda one: one["type"] == "quoted"):
        other = reference if "text" in reference else dig(includes, "tweets", reference["id"])
        if reference["type"] in ("retweeted", "reposted"):
            post["reposted_id"] = reference["id"]
        if other and depth < 2 and reference["type"] in ("retweeted", "reposted", "quoted"):
            post = joined_with(post, reference["type"], from_v2(other, includes, depth + 1))
    return post


def _mark(post: Post, text: str, account: Any) -> None:
    if text.endswith("Learn more.") and any(words in text for words in _WITHHELD):
        post["hmg_state"] = DELETED
    elif isinstance(account, dict) and account.get("protected"):
        post["hmg_state"] = PRIVATE


def tweet_of(
    number: Any, tweet: Record, point: list[Any] | None, urls: list[Any] | None, first: Any = None
) -> Post:
    """What all tweets have. An edit gets a new `number`, and is the same post as its `first` version."""
    lon, lat = point or (None, None)
    links = [
        url.get("unwound_url") or dig(url, "unwound", "url") or url.get("expanded_url") for url in urls or ()
    ]
    pages = [
        _STATUS.sub(rf"{TWEET_ADDRESS}\1", link) if "/status" in link else link
        for link in links
        if link and not _NO_PAGE.search(link)
    ]
    post: Post = {
        "id": number,
        "created_at": tweet.get("created_at") or tweet_milliseconds(number),
        "lang": tweet.get("lang"),
        "lat": lat,
        "lon": lon,
        "url": f"{TWEET_ADDRESS}{number}" if str(number).isdigit() else tweet.get("url"),
        "platform_links": list(dict.fromkeys(pages)),
    }
    if first and str(first) != str(number) and str(number).isdigit():
        post |= {"id": first, "given_id": str(number), "edited_at": tweet_milliseconds(number)}
    return post


def joined_with(post: Post, relation: str, other: Post) -> Post:
    """`post` with the tweet that it has "quoted" or else repeats. A retweet's own text is cut short."""
    if relation == "quoted":
        return including(post, other)
    prefix = re.match(r"RT @(\w+): ", post["text"])
    post["tags"], post["platform_mentions"] = [], [prefix[1]] if prefix else []
    post |= {"repost_of": prefix[1] if prefix else other["author"], "reposted_id": str(other["id"] or "")}
    if "hmg_state" in other:
        post["hmg_state"] = other["hmg_state"]
    return including(post, other) | {"text": (prefix[0] if prefix else "") + other["text"]}
