"""Invented news feeds: a few lasting stories among many brief ones, some of which share a word with them.

In a labelled corpus nearly every post has others of its event, and a shared word nearly always means one
subject. A feed shows that a post may stand alone, and that a theme is no story.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hmg.arrays.matrices import membership, unit_rows
from hmg.arrays.neighbours import nearest_neighbours
from hmg.models.detectors.contract import LabelledStream
from hmg.models.detectors.default.augmentation import Labelled, from_channels, log_uniform
from hmg.models.detectors.default.thinning import MIN_BLOCKS
from hmg.terms import TermCounts, count_terms, inverse_frequency, weigh

DAYS, START = 30, pd.Timestamp("2024-01-01", tz="UTC")
DAY_POSTS = (30, 110)  # Of the brief stories.
BRIEF_POSTS = (0.6, 0.25, 0.15)  # The chances that a brief story has one post, two or three.
LASTING_STORIES, LASTING_POSTS = 40, (4, 50)
BRIEF_DAYS, LASTING_DAYS = (0.2, 3.0), (0.5, 12.0)  # The mean time from a story's start to a post.
CHANNELS = (4, 40)
RELATED_COSINE = 0.25
BURST_HOURS = 2.0  # And that from the hour at which it is taken up in a day.


def news_feeds(streams: Sequence[LabelledStream], rng: np.random.Generator) -> Iterator[LabelledStream]:
    """One with the lasting stories of each stream. The brief ones are likeliest from a block with many."""
    blocks = [_on_topic([block]) for stream in streams for block in stream.blocks]
    chances = np.array([len(np.unique(labels)) ** 2 for _, labels in blocks], float)
    for stream in streams:
        if len(stream.blocks) < MIN_BLOCKS or not len((lasting := _on_topic(stream.blocks))[1]):
            continue
        kinds = rng.permutation(np.unique(lasting[1]))[:LASTING_STORIES]
        lengths = pd.Series(log_uniform(LASTING_POSTS, rng, len(kinds)), kinds)
        brief = blocks[rng.choice(len(blocks), p=chances / chances.sum())]
        kinds = rng.permutation(np.setdiff1d(_unrelated(*brief), kinds))
        few = pd.Series(1 + rng.choice(len(BRIEF_POSTS), len(kinds), p=BRIEF_POSTS), kinds)
        few = few[few.cumsum() <= DAYS * log_uniform(DAY_POSTS, rng)]
        span = min(DAYS, max(len(lengths), len(few)))  # Few stories would leave most days empty.
        parts = _staged(lasting, lengths, span, LASTING_DAYS, rng), _staged(brief, few, span, BRIEF_DAYS, rng)
        posts = pd.concat(parts)[parts[0].columns].sort_values("created_at", kind="stable")
        posts = from_channels(posts.reset_index(drop=True), CHANNELS, rng)
        days = posts.groupby(posts.created_at.dt.floor("D"))
        feed = [(day.drop(columns="story").reset_index(drop=True), day.story.to_numpy()) for _, day in days]
        yield LabelledStream([], feed, stream.weight)


def _on_topic(blocks: Sequence[Labelled]) -> Labelled:
    posts, labels = zip(*((posts[labels >= 0], labels[labels >= 0]) for posts, labels in blocks))
    return pd.concat(posts, ignore_index=True), np.concatenate(labels)


def _unrelated(posts: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """The stories that are not much like an earlier one. Set days apart, two such would be one story."""
    kinds, story = np.unique(labels, return_inverse=True)
    words = count_terms(posts.words)
    rows = membership(story) @ weigh(words, inverse_frequency([TermCounts.of(words)])).matrix
    near = nearest_neighbours(unit_rows(rows), 10).tocoo()
    return np.delete(kinds, near.row[(near.col < near.row) & (near.data > RELATED_COSINE)])


def _staged(
    source: Labelled, lengths: pd.Series, span: int, delays: tuple[float, float], rng: np.random.Generator
) -> pd.DataFrame:
    """Up to `lengths` posts of each story, at new times within `span` days, with their label as `story`."""
    order = rng.permutation(len(source[1]))
    labels = pd.Series(source[1][order])
    rows = order[labels.groupby(labels).cumcount() < labels.map(lengths)]
    story, count = lengths.index.get_indexer(source[1][rows]), len(lengths)
    starts, paces = rng.uniform(-1, span, count), log_uniform(delays, rng, count)
    days = np.floor(starts[story] + rng.exponential(paces[story])).astype(int)
    hours = rng.uniform(0, 24, (count, span))[story, days % span] + rng.exponential(BURST_HOURS, len(rows))
    times = START + pd.to_timedelta((3600 * (24 * days + hours % 24)).astype(int), "s")
    posts = (
        source[0]
        .iloc[rows]
        .assign(created_at=times.astype(source[0].created_at.dtype), story=source[1][rows])
    )
    return posts[(days >= 0) & (days < span)]
