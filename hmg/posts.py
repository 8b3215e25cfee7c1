"""The table of posts that everything else relies on, made from any DataFrame."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import gather, joined, matches, to_arrow
from hmg.cleaning.cells import (
    as_blocks,
    as_counts,
    as_degrees,
    as_languages,
    as_lists,
    as_names,
    as_strings,
    as_text,
    exact_strings,
    plain_values,
)
from hmg.cleaning.columns import COLUMNS, GIVEN_TERMS, LATER_COLUMNS, LIST_COLUMNS, header_key
from hmg.cleaning.fields import find_fields
from hmg.cleaning.ids import invent_ids, shared_by_rounding, tweet_times
from hmg.cleaning.repeats import drop_repeats
from hmg.cleaning.row_errors import MISSING_MARKS, SHEET_ERRORS, refuse_rows
from hmg.cleaning.times import TIME_DTYPE, check_clock, parse_times, times_or_blanks
from hmg.errors import InputError, listed

NO_EVENT = "-1"
MAX_TEXT_CHARACTERS = 100_000
EVENT_TAG = r"(?i:\w+:event(_?id)?=\S*)"  # Flickr's machine tags, like upcoming:event=123, are the label.
_NOBODY = (*MISSING_MARKS, "[deleted]", "[removed]")
_NAMES = ("url", "place", "repost_of", "given_id", "reposted_id", "read_as")
_REPOST = r"^RT @\w[\w.@-]*:"
_log = logging.getLogger("hmg")


def clean_posts(
    frame: pd.DataFrame, *, timezone: str = "UTC", date_order: str | None = None, source: str = "the posts"
) -> pd.DataFrame:
    """A new frame with the known columns in their fixed types, then any others, and no repeated post.

    `block` is present only if `frame` has it. Rows keep their order. Cleaning twice changes nothing.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Posts must be a pandas DataFrame with a text column, not {type(frame).__name__}.")
    frame = with_index(frame)
    rows = clean_rows(
        find_fields(frame, source).named(frame),
        timezone=timezone,
        date_order=date_order,
        source=source,
        names=frame.columns,
    )
    return drop_repeats(rows)


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame`, with the known columns that are in its index as columns."""
    indexed = [name for name in frame.index.names if name in COLUMNS and name not in frame.columns]
    return frame.reset_index(indexed) if indexed else frame


def clean_rows(
    frame: pd.DataFrame, *, timezone: str, date_order: str | None, source: str, names: pd.Index
) -> pd.DataFrame:
    """A clean post for each row of `frame`, whose columns have standard names and had `names` before."""
    frame = frame.reset_index(drop=True)

    def cleaned(name: str, clean: Callable[[pd.Series], pd.Series]) -> pd.Series:
        return clean(frame[name]) if name in frame else _blank(name, frame.index)

    def strings(name: str) -> tuple[pd.Series, pd.Series]:
        if name not in frame:
            return _blank(name, frame.index), pd.Series(False, frame.index)
        return exact_strings(frame[name] if name == "id" else plain_values(frame[name], source), source)

    tags = cleaned("tags", lambda values: as_lists(values, source, without=EVENT_TAG))
    if len(frame) and "text" not in frame and not tags.list.len().any():
        raise InputError(
            f"No text column in {source}; found {listed(names)}. "
            "Give its name or position, like --column text=2."
        )
    text = cleaned("text", lambda values: as_text(values, source)).fillna("")
    text = text.mask(text.isin(SHEET_ERRORS), "")  # All that is left of a post taken for a formula.
    problem = f"is over {MAX_TEXT_CHARACTERS:,} characters long. Shorten or remove that post."
    refuse_rows(text.str.len() > MAX_TEXT_CHARACTERS, text, problem, source)
    (ids, rounded_ids), (author, rounded_authors) = strings("id"), strings("author")
    lat = cleaned("lat", lambda values: as_degrees(values, 90, source))
    lon = cleaned("lon", lambda values: as_degrees(values, 180, source))
    nowhere = (lat == 0) & (lon == 0)  # What devices write when they have no position.
    clock: dict[str, Any] = {"timezone": timezone, "date_order": date_order}
    check_clock(**clock)
    columns = {
        "id": ids,
        "text": text,
        "created_at": cleaned("created_at", partial(parse_times, **clock, source=source)),
        "author": author.mask(author.str.lower().isin(_NOBODY)),
        "event": cleaned("event", partial(as_strings, source=source)),
        "tags": tags,
        "lat": lat.mask(nowhere),
        "lon": lon.mask(nowhere),
        "lang": cleaned("lang", partial(as_languages, source=source)),
        "edited_at": cleaned("edited_at", partial(times_or_blanks, **clock)),
        **{name: cleaned(name, partial(as_lists, source=source)) for name in GIVEN_TERMS},
        **{name: cleaned(name, as_counts) for name in ("likes", "reposts")},
        **{name: cleaned(name, as_names) for name in _NAMES},
        **{name: strings(name)[0] for name in ("channel", "platform_author")},
    }
    columns["repost_of"] = columns["repost_of"].fillna(_reposted(text))
    posts = pd.DataFrame({name: columns[name] for name in COLUMNS[:-1]})
    if "block" in frame:
        posts["block"] = as_blocks(frame["block"], source=source)
    if posts.created_at.isna().all():
        times = tweet_times(ids, named_so="tweetid" in map(header_key, names))
        if times is not None:
            posts["created_at"] = times
            _log.info("There is no time column in %s, so times are taken from the tweet ids.", source)

    rounded_ids |= shared_by_rounding(posts)
    _note_rounding(rounded_ids, "id", "Those posts get new ids", source)
    _note_rounding(rounded_authors, "author id", "Those authors count as unknown", source)
    posts = pd.concat([posts, frame.loc[:, ~frame.columns.isin(COLUMNS)]], axis=1)
    if (missing := ids.isna() | rounded_ids).any():
        posts["id"] = ids.mask(missing).fillna(invent_ids(posts[missing]))
    return posts


def _blank(name: str, index: pd.Index) -> pd.Series:
    if name in LIST_COLUMNS:
        return pd.Series(gather(np.array([], int), pa.array([], pa.string()), len(index)), index)
    kind = {"created_at": TIME_DTYPE, "lat": "float64", "lon": "float64", **LATER_COLUMNS}.get(name, "str")
    return pd.Series(pd.array([], kind).take(np.full(len(index), -1), allow_fill=True), index, name=name)


def _reposted(text: pd.Series) -> pd.Series:
    """The account that a text names in `RT @name:`."""
    starts = pc.utf8_slice_codeunits(to_arrow(text), 4, 100).filter(
        is_repost := matches(to_arrow(text), _REPOST)
    )
    names = pc.list_element(pc.split_pattern(starts, ":", max_splits=1), 0)
    return pd.Series(names, text.index[is_repost], "str").reindex(text.index)


def _note_rounding(rounded: pd.Series, what: str, outcome: str, source: str) -> None:
    if rounded.any():
        _log.warning(
            f"{rounded.sum():,} {what}(s) in {source} have lost digits, as spreadsheets do to long numbers. "
            f"{outcome}. To keep them, export the column again as text."
        )


def bare(posts: pd.DataFrame) -> pd.DataFrame:
    """Only the known columns. Those that stored posts of format 1 lack are added, blank."""
    lacking = {name: kind for name, kind in LATER_COLUMNS.items() if name not in posts}
    posts = posts.assign(**{name: pd.Series(index=posts.index, dtype=kind) for name, kind in lacking.items()})
    return posts[[name for name in COLUMNS if name in posts]]


def text_or_tags(posts: pd.DataFrame) -> pd.Series:
    """What to show of each post. A photo may have nothing but tags."""
    return posts.text.mask(posts.text == "", joined(posts.tags, ", "))
