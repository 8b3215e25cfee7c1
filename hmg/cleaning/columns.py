"""The known columns of a table of posts, and the names that people give them."""

import re
from collections.abc import Iterable, Mapping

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
    "likes": "like_count likes_count favorite_count favourites_count num_likes",
    "reposts": "repost_count retweet_count retweets_count retweets reblogs_count shares share_count forwards",
}


def header_key(name: object) -> str:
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


def choose_columns(names: Iterable[object], columns: Mapping[str, str], source: str) -> dict[str, list[int]]:
    """Per field, the position of its column, or those of a date and a time.

    `columns` come first where the table has them; one given as "" leaves its field out.
    """
    keys = [header_key(name) for name in names]
    asked = {field: header_key(name) for field, name in columns.items() if header_key(name) in ("", *keys)}
    free = set(keys) - set(asked.values())
    chosen = {}
    for field in COLUMNS:
        key = asked.get(field, next((key for key in KEYS[field] if key in free), ""))
        if not key:
            continue
        if keys.count(key) > 1:
            raise InputError(f"More than one column of {source} is named {key!r}. Rename or remove one.")
        is_split = key == "date" and "time" in free and field not in asked
        chosen[field] = [keys.index(key), *([keys.index("time")] if is_split else [])]
    return chosen


def name_columns(
    frame: pd.DataFrame, source: str = "the posts", columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Give the known columns their standard names. An alias counts only when that name is absent."""
    chosen = choose_columns(frame.columns, columns or {}, source)
    taken = {position for positions in chosen.values() for position in positions}
    others = [at for at, name in enumerate(frame.columns) if at not in taken and name not in COLUMNS]
    named = frame.iloc[:, [positions[0] for positions in chosen.values()] + others]
    named = named.set_axis([*chosen, *frame.columns[others]], axis=1)
    if len(positions := chosen.get("created_at", [])) == 2:
        date, time = (frame.iloc[:, at].astype("str").fillna("").str.strip() for at in positions)
        is_clock = time.str.match(r"\d\d?:\d\d|\d{3,6}$") | (time == "")
        joined = date.str.replace(r"[T ]00:00:00$", "", regex=True) + " " + time
        named["created_at"] = joined.where(is_clock, time).array
    return named
