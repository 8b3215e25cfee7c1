"""Describe each event or development as one block sees it. `tables.events_of` sums these sightings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import flatten, lists_by_row, to_arrow
from hmg.arrays.matrices import best_within, ranks_within
from hmg.blocks import Block
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, Level
from hmg.pipeline.events.onsets import first_posts
from hmg.pipeline.events.peaks import ticks_of
from hmg.pipeline.events.spread import spread_of
from hmg.pipeline.events.tables import AUTHOR_HASHES
from hmg.pipeline.names.offers import offers
from hmg.pipeline.names.shared_terms import SharedTerms, overlaps
from hmg.pipeline.names.stems import Stems
from hmg.relations import accounts
from hmg.terms import hash_strings

_CELL_DEGREES = 0.1
_COUNTS = ("posts", "authors", "place_posts", "located_posts")
_SCHEMAS: dict[Level, pa.Schema] = {}  # Once known, they spare a block without events all of the work.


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
    inside, members = np.flatnonzero(events >= 0), np.full(len(events), -1)
    members[inside], numbers = pd.factorize(events[inside], sort=True)
    if len(numbers) or level not in _SCHEMAS:
        columns = _described(block.posts, members, scores, parents, level)
        table = pa.table({name: pa.array(column, from_pandas=True) for name, column in columns.items()})
        _SCHEMAS[level] = table.schema
    else:
        table = _SCHEMAS[level].empty_table()
    if gone:
        blank = pa.table({name: np.zeros(len(gone), np.int64) for name in _COUNTS})
        table = pa.concat_tables([table, blank], promote_options="default")
    into = [None] * len(numbers) + (level.ids(np.array([*gone.values()])).tolist() if gone else [])
    table = table.add_column(0, "number", pa.array([*numbers, *gone], pa.int64()))
    table = table.append_column("merged_into", pa.array(into, pa.string(), from_pandas=True))
    table = table.append_column("block", pa.repeat(block.key, len(table)))
    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if kind.num_fields else None, use_threads=False
    )


def development_sightings(
    block: Block, developments: np.ndarray, events: np.ndarray, scores: np.ndarray, gone: Mapping[int, int]
) -> pd.DataFrame | None:
    """Their sightings, or None if there are none. Only the posts of events with developments are read."""
    rows = np.flatnonzero(np.isin(events, events[developments >= 0]))
    if not len(rows) and not gone:
        return None
    part = Block(block.key, block.posts.iloc[rows].reset_index(drop=True))
    return sightings_of(part, developments[rows], scores[rows], gone, parents=pd.factorize(events[rows])[0])


def _described(
    posts: pd.DataFrame, members: np.ndarray, scores: np.ndarray, parents: np.ndarray | None, level: Level
) -> dict[str, Any]:
    inside, times = np.flatnonzero(members >= 0), to_arrow(posts.created_at)
    sizes, ticks = np.bincount(members[inside]), ticks_of(posts.created_at, level).to_numpy(float)
    authors = to_arrow(accounts(posts)).cast(pa.string())
    writers = _codes(authors)
    found = overlaps(posts, authors, members, parents)
    stems = Stems.of(found["keywords"], members, writers, parents)
    # In order of time, with the posts that have none last.
    order = inside[np.argsort(times.take(inside).to_numpy(zero_copy_only=False), kind="stable")]
    begins, firsts = first_posts(order, members, ticks, stems)
    turns = np.where(np.isnan(ticks[order]), 0, ranks_within(members[order], np.ones(len(order))) + 1)
    return {
        "posts": sizes,
        "voices": stems.voices.astype(float),
        "score": scores[inside[best_within(members[inside], np.nan_to_num(scores[inside]))]].astype(float),
        "start": times.take(order[best_within(members[order], np.ones(len(order)))]),
        "onset": times.take(begins),
        "end": times.take(order[best_within(members[order], turns)]),
        "first_post": to_arrow(posts.id).take(firsts),
        **offers(posts, members, found, stems, firsts),
        "entity_weight": SharedTerms.of(members, flatten(posts.entities), flatten(posts.hashtags)).cosine,
        "word_weight": found["keywords"].cosine,
        "user_weight": found["users"].cosine,
        **_volume(ticks, members, len(sizes), level),
        **_authors(authors, writers, members, len(sizes)),
        **_place(posts, members, len(sizes)),
        **spread_of(posts, members, len(sizes)),
    }


def _volume(ticks: np.ndarray, members: np.ndarray, count: int, level: Level) -> dict[str, Any]:
    """The hours or minutes since 1970 in which each event has posts, and how many."""
    rows, sizes = _tally(members, pd.factorize(ticks)[0])
    lists = (lists_by_row(members[rows], values, count) for values in (ticks[rows].astype(np.int64), sizes))
    return dict(zip(level.time_columns, lists))


def _authors(authors: pa.Array, codes: np.ndarray, members: np.ndarray, count: int) -> dict[str, Any]:
    """How many authors each event has, and the lowest of their hashes, to count them across blocks."""
    rows = _tally(members, codes)[0]
    events, hashes = members[rows], hash_strings(authors.take(rows))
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
    places, lat, lon = to_arrow(posts.place), posts.lat.to_numpy(), posts.lon.to_numpy()
    named, place_posts = _commonest(members, _codes(places), count)
    cells = pd.factorize((lat // _CELL_DEGREES) * 10_000 + lon // _CELL_DEGREES)[0]
    located, located_posts = _commonest(members, cells, count)
    there = (members >= 0) & (cells >= 0) & (cells == np.append(cells[located], -1)[members])
    middle = np.full((count, 2), np.nan)
    if there.any():
        middle[located >= 0] = posts.loc[there, ["lat", "lon"]].groupby(members[there]).median()
    return {
        "place": places.take(pa.array(named, mask=named < 0)).cast(pa.string()),
        "place_posts": place_posts,
        "lat": middle[:, 0],
        "lon": middle[:, 1],
        "located_posts": located_posts,
    }


def _codes(values: pa.Array) -> np.ndarray:
    return pc.fill_null(values.dictionary_encode().indices, -1).to_numpy().astype(np.int64)


def _commonest(members: np.ndarray, codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Per event, a row that has its commonest code, or -1, and how many of its posts have that."""
    rows, sizes = _tally(members, codes)
    best, found, posts = best_within(members[rows], sizes), np.full(count, -1), np.zeros(count, np.int64)
    found[members[rows[best]]], posts[members[rows[best]]] = rows[best], sizes[best]
    return found, posts


def _tally(members: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct pair of an event and a code other than -1, in order of event, and its count."""
    rows = np.flatnonzero((members >= 0) & (codes >= 0))
    _, firsts, sizes = np.unique((members[rows] << 32) + codes[rows], return_index=True, return_counts=True)
    return rows[firsts], sizes
