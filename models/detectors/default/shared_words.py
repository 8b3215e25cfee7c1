"""What the likeness of a story and a group rests on. A theme has one word, which is in use every day."""

from collections.abc import Sequence

import numpy as np
from scipy.special import rel_entr

from hmg.arrays.matrices import values_at
from hmg.models.similarity import Pairs
from hmg.terms import PRIOR_POSTS, TermCounts

SHARED_WORD_FEATURES = (
    *("other_words", "owned", "rarity", "steadiness", "rise", "onset", "owned_cosine", "onset_cosine"),
)
DECAY = 0.8  # What a block's uses count for, against those of the next.
USUAL_WEIGHT = 0.3  # Of a word in a post's row, by which a group's sum tells its uses.


def shared_words(pairs: Pairs, counts: Sequence[TermCounts]) -> list[np.ndarray]:
    """A column for each of `SHARED_WORD_FEATURES`. `counts` are of the words of each block, up to this one.

    `other_words` is the cosine without its largest part, and `owned` the share of a word's recent uses that
    the pair has. That and the next four are means over the shared words, by their parts in the cosine.
    """
    words, count, norms = pairs.groups.sums["word"], len(pairs.large), pairs.norms("word")
    parts = words[pairs.large].multiply(words[pairs.small]).tocoo()
    pair, (used, place) = parts.row, np.unique(parts.col, return_inverse=True)
    cosines = parts.data / (norms[pairs.large] * norms[pairs.small])[pair]
    total, largest = np.bincount(pair, cosines, count), np.zeros(count)
    np.maximum.at(largest, pair, cosines)

    hashes = pairs.groups.hashes["word"][used]
    uses = np.array([block.lookup(hashes) for block in counts])
    recent, *statistics = _statistics(uses, np.array([block.posts for block in counts]))[:, place]
    inside = sum(values_at(words, side[pair], parts.col) for side in (pairs.large, pairs.small))
    means = [
        np.bincount(pair, cosines * values, count) / np.where(total > 0, total, np.nan)
        for values in ((inside / USUAL_WEIGHT / (recent + 1)).clip(max=1), *statistics)
    ]
    return [np.sqrt((total - largest).clip(min=0)), *means, *np.sqrt([total * means[0], total * means[-1]])]


def _statistics(uses: np.ndarray, posts: np.ndarray) -> np.ndarray:
    """From (blocks, words), a row each for recent uses, `rarity`, `steadiness`, `rise` and `onset`."""
    weights, total = DECAY ** np.arange(len(posts))[::-1], uses.sum(axis=0)
    recent, usual = weights @ uses, (1 - weights) @ uses * (weights @ posts) / ((1 - weights) @ posts + 1)
    # The log-likelihood ratio of the best block at which the word's rate could have stepped up.
    since, expected = uses[::-1].cumsum(axis=0), np.outer(posts[::-1].cumsum() / posts.sum(), total)
    gains = (rel_entr(since, expected) + rel_entr(total - since, total - expected)) * (since > expected)
    return np.stack([
        recent,
        np.log((posts.sum() + PRIOR_POSTS) / (total + 1)),
        (uses[:-1] > 0).sum(axis=0) / (len(posts) + 2),
        np.log((recent + 1) / (usual + 1)),
        np.log1p(gains.max(axis=0).clip(min=0)),
    ])  # fmt: skip
