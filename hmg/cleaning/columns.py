"""The known columns of a table of posts, and the names that people give them."""

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache

import pandas as pd

from hmg.errors import InputError, quoted

CORPUS_TERMS = {"words": "corpus_words", "entities": "corpus_entities", "mentions": "corpus_mentions"}
GIVEN_TERMS = ("platform_mentions", "platform_links", *CORPUS_TERMS.values())
LIST_COLUMNS = ("tags", *GIVEN_TERMS)
FIELDS = ("id", "text", "created_at", "author", "event", "tags", "lat", "lon", "lang", "url", "place")
LATER_COLUMNS = {  # Stored posts of format 1 lack these.
    "edited_at": "datetime64[us, UTC]",
    "likes": "Int64",
    "reposts": "Int64",
    "repost_of": "str",
    "channel": "str",
    "given_id": "str",
    "platform_author": "str",
    "reposted_id": "str",
    "read_as": "str",  # The platform whose record this was. Its id is then surely its own.
}
COLUMNS = (*FIELDS, *GIVEN_TERMS, *LATER_COLUMNS, "block")
ALIASES = {  # In order of preference.
    "id": "id_str tweet_id post_id status_id message_id photo_id document_id",
    "text": "full_text tweet_text post_text raw_content tweet content body message caption headline title",
    "created_at": "timestamp timestamp_utc created_utc datetime published_at posted_at publish_date "
    "date_taken created date time",
    "author": "user_screen_name screen_name user.screen_name username author.username handle author_name "
    "author_id user_id user account",
    "event": "event_id label cluster",
    "lat": "latitude",
    "lon": "longitude lng long",
    "lang": "language",
    "url": "permalink post_url tweet_url",
    "place": "place_name place_full_name",
    "edited_at": "edited edit_date timestamp_edited edited_timestamp last_edited updated_at modified_at",
    "likes": "like_count likes_count favorite_count num_likes nlikes digg_count",
    "reposts": "repost_count reposts_count retweet_count retweets_count retweets nretweets reblogs_count "
    "shares share_count shares_count num_shares forwards",
    "channel": "channel_id chat_id peer_id channel_username channel_name channel_title chat chat_name "
    "chat_title chat.id channel.id",
}


@lru_cache(maxsize=4096)
def header_key(name: Hashable) -> str:
    """The form in which names are compared: " Created At", "createdAt" and "created_at" are one."""
    return re.sub(r"(?<=[a-z])[\s_-]+(?=[a-z])", "", str(name).replace("\ufeff", "").strip().casefold())


KEYS = {field: [header_key(name) for name in (field, *ALIASES.get(field, "").split())] for field in COLUMNS}
FIELD_OF = {key: field for field, keys in KEYS.items() for key in keys}


def check_fields(columns: Mapping[str, str]) -> None:
    if unknown := [field for field in columns if field not in COLUMNS]:
        raise InputError(
            f"There is no field {quoted(unknown[0])}. Write --column FIELD=COLUMN, with one of "
            f"{', '.join(FIELDS)} or block as the field."
        )


def name_columns(
    frame: pd.DataFrame, source: str = "the posts", columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Give the known columns their standard names, going by names alone, as for a table of labels.

    `columns` come first where the table has them; one given as "" leaves its field out.
    """
    keys = [header_key(name) for name in frame.columns]
    asked = {field: header_key(name) for field, name in (columns or {}).items()}
    asked = {field: key for field, key in asked.items() if key in ("", *keys)}
    free = set(keys) - set(asked.values())
    chosen = {}
    for field in COLUMNS:
        if key := asked.get(field, next((key for key in KEYS[field] if key in free), "")):
            refuse_twins(key, keys, source)
            chosen[field] = keys.index(key)
    others = [
        at for at, name in enumerate(frame.columns) if at not in chosen.values() and name not in COLUMNS
    ]
    return frame.iloc[:, [*chosen.values(), *others]].set_axis([*chosen, *frame.columns[others]], axis=1)


def refuse_twins(key: str, keys: list[str], source: str) -> None:
    if keys.count(key) > 1:
        raise InputError(
            f"More than one column of {source} is named {key!r}. Rename one, or give its position, "
            f"like --column {FIELD_OF.get(key, 'text')}={keys.index(key) + 1}."
        )
