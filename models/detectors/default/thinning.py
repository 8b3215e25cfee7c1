"""Thin streams drawn from dense ones: a few stories with a few posts a day, among chatter."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hmg.labels import CHATTER
from hmg.models.detectors.contract import LabelledStream
from hmg.models.detectors.default.augmentation import log_uniform, with_noise

MIN_BLOCKS, MAX_BLOCKS = 3, 10
DRAWS = 3  # From each stream. Together they weigh as much as its own whole blocks.
STORIES = (4, 40)
STORY_POSTS = (0.7, 6.0)  # A story's mean in a block, over those that it is in.
CHATTER_POSTS = (5, 100)  # In a block.
NOISE_POSTS, NOISE_VOCABULARY = (20, 100), (200, 2000)  # For the first draw, whose chatter is random words.


def thin_streams(streams: Sequence[LabelledStream], rng: np.random.Generator) -> Iterator[LabelledStream]:
    chatter = [posts[labels == CHATTER] for stream in streams for posts, labels in stream.blocks]
    chatter = [posts for posts in chatter if len(posts)]
    for stream in streams:
        for draw in range(DRAWS * (len(stream.blocks) >= MIN_BLOCKS)):
            first = int(rng.integers(max(len(stream.blocks) - MAX_BLOCKS, 0) + 1))
            blocks = _thinned(stream.blocks[first : first + MAX_BLOCKS], rng)
            if draw == 0:
                count, vocabulary = (
                    round(log_uniform(each, rng)) for each in (NOISE_POSTS, NOISE_VOCABULARY)
                )
                blocks = [with_noise(*block, count, vocabulary, rng) for block in blocks]
            elif chatter:
                count = round(log_uniform(CHATTER_POSTS, rng))
                blocks = [_with_chatter(*block, chatter, count, rng) for block in blocks]
            yield LabelledStream([], blocks, stream.weight / DRAWS)


def _thinned(
    blocks: Sequence[tuple[pd.DataFrame, np.ndarray]], rng: np.random.Generator
) -> list[tuple[pd.DataFrame, np.ndarray]]:
    """Some of the stories, each with a smaller share of its posts in the blocks where it has many."""
    kinds = np.unique(np.concatenate([labels[labels >= 0] for _, labels in blocks]))
    rates = {
        kind: log_uniform(STORY_POSTS, rng)
        for kind in rng.permutation(kinds)[: round(log_uniform(STORIES, rng))]
    }
    thinned = []
    for posts, labels in blocks:
        sizes = pd.Series(labels).groupby(labels).transform("size").to_numpy()
        keep = rng.random(len(labels)) < pd.Series(labels).map(rates).to_numpy() * sizes**-0.75 / 2
        if keep.any():
            thinned.append((posts[keep].reset_index(drop=True), labels[keep]))
    return thinned


def _with_chatter(
    posts: pd.DataFrame,
    labels: np.ndarray,
    chatter: Sequence[pd.DataFrame],
    count: int,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, np.ndarray]:
    pool = chatter[int(rng.integers(len(chatter)))]
    more = pool.sample(min(count, len(pool)), random_state=rng)
    times = posts.created_at.min() + pd.to_timedelta(rng.integers(12 * 3600, size=len(more)), "s")
    both = pd.concat([posts, more.assign(created_at=times)], ignore_index=True)[posts.columns]
    return both, np.append(labels, np.full(len(more), CHATTER))
