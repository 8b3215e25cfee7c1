"""Describe each event or development as one block sees it. `tables.events_of` sums these sightings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg.arrays.lists import flatten, lists_by_row
from hmg.arrays.matrices import ranks_within
from hmg.blocks import Block
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, Level
from hmg.pipeline.events.peaks import ticks_of
from hmg.pipeline.events.tables import AUTHOR_HASHES
from hmg.pipeline.names.offers import offers
from hmg.pipeline.names.shared_terms import SharedTerms, overlaps
from hmg.pipeline.names.stems import Stems
from hmg.relations import accounts
from hmg.terms import hash_strings

_CELL_DEGREES = 0.1


def sightings_of(
    block: Block,
    events: np.ndarray,
    scores: np.ndarray,
    gone: Mapping[int, int],
    *,
    parents: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row per event of the extracted posts, and an empty one for each that is `gone` into another.

    With `parents`, which numbers each post's event from 0, `events` are the developments within those.
    """
    level = EVENT if parents is None else DEVELOPMENT
    posts, inside = block.posts, np.flatnonzero(events >= 0)
    members = np.full(len(posts), -1)
    members[inside], numbers = pd.factorize(events[inside], sort=True)
    count, times = len(numbers), posts.created_at.iloc[inside].groupby(members[inside])
    table = pd.DataFrame(
        {
            "posts": np.bincount(members[inside]),
            "score": pd.Series(scores[inside], dtype=float).groupby(members[inside]).max(),
            "start": times.min(),
            "end": times.max(),
            **_wording(posts, members, parents),
            **_volume(posts, members, count, level),
            **_authors(posts, members, count),
            **_place(posts, members, count),
        }
    )
    table = table.set_axis(numbers).reindex(np.array([*numbers, *gone], np.int64))
    counts = ["posts", "authors", "place_posts", "located_posts"]
    table[counts] = table[counts].fillna(0).astype("int64")
    table["merged_into"] = level.ids(np.array([-1] * count + [*gone.values()], np.int64)).array
    return table.rename_axis("number").reset_index().assign(block=block.key)


def development_sightings(
    block: Block, developments: np.ndarray, events: np.ndarray, scores: np.ndarray, gone: Mapping[int, int]
) -> pd.DataFrame | None:
    """Their sightings, or None if there are none. Only the posts of events with developments are read."""
    rows = np.flatnonzero(np.isin(events, events[developments >= 0]))
    if not len(rows) and not gone:
        return None
    part = Block(block.key, block.posts.iloc[rows].reset_index(drop=True))
    return sightings_of(part, developments[rows], scores[rows], gone, parents=pd.factorize(events[rows])[0])


def _wording(posts: pd.DataFrame, members: np.ndarray, parents: np.ndarray | None) -> dict[str, Any]:
    found = overlaps(posts, members, parents)
    stems = Stems.of(found["keywords"], members, pd.factorize(accounts(posts))[0], parents)
    return offers(posts, members, found, stems) | {
        "entity_weight": SharedTerms.of(members, flatten(posts.entities), flatten(posts.hashtags)).cosine,
        "word_weight": found["keywords"].cosine,
        "user_weight": found["users"].cosine,
    }


def _volume(posts: pd.DataFrame, members: np.ndarray, count: int, level: Level) -> dict[str, Any]:
    """The hours or minutes since 1970 in which each event has posts, and how many."""
    events, ticks, sizes = _tally(members, ticks_of(posts.created_at, level))
    lists = (lists_by_row(events, values, count) for values in (ticks.astype(np.int64), sizes))
    return dict(zip(level.time_columns, lists))


def _authors(posts: pd.DataFrame, members: np.ndarray, count: int) -> dict[str, Any]:
    """How many authors each event has, and the lowest of their hashes, to count them across blocks."""
    events, names, _ = _tally(members, accounts(posts))
    hashes = hash_strings(pa.array(names, pa.string()))
    order = np.lexsort((hashes, events))
    kept = order[ranks_within(events[order], np.ones(len(order))) < AUTHOR_HASHES]
    return {
        "authors": np.bincount(events, minlength=count),
        "author_hashes": lists_by_row(events[kept], hashes[kept], count),
    }


def _place(posts: pd.DataFrame, members: np.ndarray, count: int) -> dict[str, Any]:
    """The commonest place name, and the middle of the posts in the fullest cell of a grid.

    A plain mean would put an event that is seen from two cities in the sea between them.
    """
    named = _commonest(members, posts.place, count)
    cells = (posts.lat // _CELL_DEGREES) * 10_000 + posts.lon // _CELL_DEGREES
    located = _commonest(members, cells, count)
    there = cells.to_numpy() == np.append(located.value.to_numpy(float), np.nan)[members]
    middle = posts.loc[there, ["lat", "lon"]].groupby(members[there]).median().reindex(range(count))
    return {
        "place": named.value.astype("str"),
        "place_posts": named.posts,
        "lat": middle.lat,
        "lon": middle.lon,
        "located_posts": located.posts,
    }


def _commonest(members: np.ndarray, values: pd.Series, count: int) -> pd.DataFrame:
    events, found, sizes = _tally(members, values)
    best = ranks_within(events, sizes) == 0
    return pd.DataFrame({"value": found[best], "posts": sizes[best]}, events[best]).reindex(range(count))


def _tally(members: np.ndarray, values: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct pair of an event and a value that is not null, in order of event, and its count."""
    codes, distinct = pd.factorize(values)
    known = (members >= 0) & (codes >= 0)
    pairs, sizes = np.unique((members[known] << 32) + codes[known], return_counts=True)
    return pairs >> 32, distinct.to_numpy()[pairs & 0xFFFFFFFF], sizes
