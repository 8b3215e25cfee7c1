"""The tables that users read: assignments, and events and developments summed from their sightings."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import flatten, to_arrow
from hmg.arrays.matrices import best_within
from hmg.blocks import Block
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, Level, event_of
from hmg.pipeline.events.onsets import first_sightings
from hmg.pipeline.events.peaks import burstiness, peaks_of
from hmg.pipeline.events.spread import summed_spread
from hmg.pipeline.names.naming import names_of
from hmg.pipeline.names.offered import MAIN_STEMS, Offered, column_of

ASSIGNMENTS = "assignments.parquet"
AUTHOR_HASHES = 20_000  # Kept of a sighting. Above it, an event's authors across blocks are an estimate.
_LEAST_WORTH = 0.02
_STEADY = 0.05  # What is left of the focus of a development that only keeps pace with its event.
_FULL_FOCUS = 0.4  # If this share of its posts hold all of its main words, an event is plainly one story.
WORDING = ["name", "headline", "keywords", "entities", "hashtags"]


def assignments_of(
    block: Block, events: np.ndarray, scores: np.ndarray, developments: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": block.posts.id,
            "block": block.key,
            "event": EVENT.ids(events),
            "score": scores,
            "development": DEVELOPMENT.ids(developments),
        }
    )


def no_sightings(of_events: pd.DataFrame, level: Level) -> pd.DataFrame:
    """An empty table for the sightings of `level`, with the types of a run's sightings `of_events`."""
    return of_events[:0].rename(columns=dict(zip(EVENT.time_columns, level.time_columns)))


def events_of(sightings: pd.DataFrame, level: Level = EVENT) -> pd.DataFrame:
    """One row per event or development, from sightings in block order. Its most central one words it."""
    owners, numbers = pd.factorize(sightings.number, sort=True)
    posts = np.bincount(owners, sightings.posts).astype(np.int64)

    def where_most(weights: np.ndarray, column: str) -> Any:
        return sightings[column].array.take(best_within(owners, weights))

    count, turn, offered = len(numbers), np.arange(len(sightings)) + 1, Offered.of(sightings, owners)
    sizes, located = sightings.posts.to_numpy(), sightings.located_posts.to_numpy()
    onsets = sightings.onset.fillna(sightings.start) if "onset" in sightings else sightings.start
    first = first_sightings(onsets, sizes, offered)
    start, lat, lon = (
        pd.Series(onsets.array.take(first)),
        where_most(located, "lat"),
        where_most(located, "lon"),
    )
    degrees = [
        None if np.isnan(y) else f"{y.round(2)}, {x.round(2)}" for y, x in zip(np.array(lat), np.array(lon))
    ]
    # An event with no posts left keeps the block in which it last had some.
    counted = (sizes > 0) | (posts == 0)[owners]
    ids = {level.name: level.ids(numbers.to_numpy())}
    if level is DEVELOPMENT:
        ids["event"] = EVENT.ids(event_of(numbers.to_numpy()))
    (rows, ticks), (_, volumes) = (_items(sightings[name]) for name in level.time_columns)
    central, names = _central(sightings, offered, level)
    highest = sightings[["end", "score"]].groupby(owners).max()
    return pd.DataFrame(
        {
            **ids,
            "name": names,
            **{name: sightings[name].array.take(central) for name in WORDING[1:]},
            "posts": posts,
            "authors": _authors(sightings, owners, count),
            "start": start,
            "peak": peaks_of(owners[rows], ticks, volumes, start, level),
            "end": highest.end,
            "score": highest.score,
            "place": pd.Series(where_most(sightings.place_posts.to_numpy(), "place")).fillna(
                pd.Series(degrees, dtype="str")
            ),
            "lat": lat,
            "lon": lon,
            "first_block": where_most(counted, "block"),
            "last_block": where_most(counted * turn, "block"),
            "merged_into": pd.Series(where_most(turn, "merged_into")).where(posts == 0),
            **_later_columns(sightings, offered, first, level),
        }
    )


def _later_columns(
    sightings: pd.DataFrame, offered: Offered, first: np.ndarray, level: Level
) -> dict[str, Any]:
    """Those that format 1 lacks. `first` has each event's first sighting."""
    return {
        "focus": _focus(sightings, offered, level),
        "first_post": pd.array(column_of(sightings, "first_post", pa.string()).take(first), dtype="str"),
        **summed_spread(sightings, offered.owners, len(first)),
    }


def with_later_columns(table: pd.DataFrame) -> pd.DataFrame:
    """A table of events, with blanks for the columns that format 1 lacks."""
    if "focus" in table:
        return table
    blank, rows = table[["posts"]], np.arange(len(table))
    return table.assign(**_later_columns(blank, Offered.of(blank, rows), rows, EVENT))


def _focus(sightings: pd.DataFrame, offered: Offered, level: Level) -> np.ndarray:
    """From 0 to 1, how far each event's posts say one thing, in words of their own.

    For a development it also counts that they come at one time, as those about a goal do.
    """
    voices = column_of(sightings, "voices", pa.float64()).fill_null(0).to_numpy()
    posts = np.bincount(offered.owners, offered.posts)
    distinct = np.bincount(offered.owners, voices) / np.where(posts > 0, posts, np.nan)
    holders = offered.best(MAIN_STEMS).clip(min=_LEAST_WORTH).prod(axis=1)  # About the share with all three.
    focus = (holders / _FULL_FOCUS).clip(max=1) * distinct
    if level is DEVELOPMENT:
        (rows, ticks), (_, volumes) = (_items(sightings[name]) for name in level.time_columns)
        events = event_of(np.unique(sightings.number))
        focus *= _STEADY + (1 - _STEADY) * burstiness(offered.owners[rows], ticks, volumes, events)
    return focus.round(6)


def _items(lists: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    values = to_arrow(lists)
    return pc.list_parent_indices(values).to_numpy(), values.flatten().to_numpy()


def central_sightings(sightings: pd.DataFrame, level: Level) -> pd.DataFrame:
    """By id, the sighting that best stands for the others: large, and with their keywords.

    Its `name` is replaced by one that fits them all, and `focus` is that of all.
    """
    owners, numbers = pd.factorize(sightings.number, sort=True)
    offered = Offered.of(sightings, owners)
    best, names = _central(sightings, offered, level)
    return (
        sightings.iloc[best]
        .assign(name=names.array, focus=_focus(sightings, offered, level))
        .set_axis(level.ids(numbers.to_numpy()))
    )


def _central(sightings: pd.DataFrame, offered: Offered, level: Level) -> tuple[np.ndarray, pd.Series]:
    rows, keywords = flatten(sightings.keywords)
    shares, posts = _items(sightings.keywords_shares)[1], sightings.posts.to_numpy()
    codes = pc.utf8_lower(keywords).dictionary_encode().indices.to_numpy()
    terms = pd.factorize((offered.owners[rows] << 32) + codes)[0]
    agreement = np.bincount(rows, shares**0.5 * np.bincount(terms, shares * posts[rows])[terms], len(posts))
    return names_of(sightings, offered, (1 + agreement) * posts**0.3, inner=level is DEVELOPMENT)


def _authors(sightings: pd.DataFrame, owners: np.ndarray, count: int) -> np.ndarray:
    """Distinct authors. Where a sighting kept only its lowest hashes, those are a sample of known rate."""
    rows, hashes = _items(sightings.author_hashes)
    kept, authors = np.bincount(rows, minlength=len(owners)), sightings.authors.to_numpy()
    shortened, limits = np.flatnonzero(kept < authors), np.full(count, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(limits, owners[shortened], hashes[kept.cumsum()[shortened] - 1])
    pairs = pd.DataFrame({"event": owners[rows], "author": hashes})[hashes <= limits[owners[rows]]]
    found = np.bincount(pairs.drop_duplicates().event, minlength=count) / (limits / 2.0**64)
    at_least = np.zeros(count, np.int64)
    np.maximum.at(at_least, owners, authors)
    return np.clip(found.round(), at_least, np.bincount(owners, authors)).astype(np.int64)
