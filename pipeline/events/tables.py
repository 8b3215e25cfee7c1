"""The tables that users read: assignments, and events and developments summed from their sightings."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hmg.arrays.lists import flatten, to_arrow
from hmg.arrays.matrices import best_within
from hmg.blocks import Block
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, Level, event_of
from hmg.pipeline.events.peaks import peaks_of
from hmg.pipeline.names.naming import names_of

ASSIGNMENTS = "assignments.parquet"
AUTHOR_HASHES = 20_000  # Kept of a sighting. Above it, an event's authors across blocks are an estimate.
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

    def where_most(weights: np.ndarray | pd.Series, *columns: str) -> dict[str, pd.Series]:
        rows = best_within(owners, np.asarray(weights))
        return {name: pd.Series(sightings[name].array.take(rows)) for name in columns}

    by_event, turn = sightings.groupby(owners), np.arange(len(sightings)) + 1
    start = by_event.start.min()
    spot = where_most(sightings.located_posts, "lat", "lon")
    degrees = spot["lat"].round(2).astype("str") + ", " + spot["lon"].round(2).astype("str")
    # An event with no posts left keeps the block in which it last had some.
    counted = ((sightings.posts > 0) | (posts == 0)[owners]).to_numpy()
    ids = {level.name: level.ids(numbers.to_numpy())}
    if level is DEVELOPMENT:
        ids["event"] = EVENT.ids(event_of(numbers.to_numpy()))
    (rows, ticks), (_, sizes) = (_items(sightings[name]) for name in level.time_columns)
    return pd.DataFrame(
        {
            **ids,
            **central_sightings(sightings, level)[WORDING].reset_index(drop=True),
            "posts": posts,
            "authors": _authors(sightings, owners, len(numbers)),
            "start": start,
            "peak": peaks_of(owners[rows], ticks, sizes, start, level),
            "end": by_event.end.max(),
            "score": by_event.score.max(),
            "place": where_most(sightings.place_posts, "place")["place"].fillna(degrees),
            **spot,
            "first_block": where_most(counted, "block")["block"],
            "last_block": where_most(counted * turn, "block")["block"],
            "merged_into": where_most(turn, "merged_into")["merged_into"].where(posts == 0),
        }
    )


def _items(lists: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    values = to_arrow(lists)
    return pc.list_parent_indices(values).to_numpy(), values.flatten().to_numpy()


def central_sightings(sightings: pd.DataFrame, level: Level) -> pd.DataFrame:
    """By id, the sighting that best stands for the others: large, and with their keywords.

    Its `name` is replaced by one that fits them all.
    """
    owners, numbers = pd.factorize(sightings.number, sort=True)
    rows, keywords = flatten(sightings.keywords)
    shares, posts = _items(sightings.keywords_shares)[1], sightings.posts.to_numpy()
    codes = pc.utf8_lower(keywords).dictionary_encode().indices.to_numpy()
    terms = pd.factorize((owners[rows] << 32) + codes)[0]
    agreement = np.bincount(rows, shares**0.5 * np.bincount(terms, shares * posts[rows])[terms], len(posts))
    best, names = names_of(sightings, owners, (1 + agreement) * posts**0.3)
    return sightings.iloc[best].assign(name=names.array).set_axis(level.ids(numbers.to_numpy()))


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
