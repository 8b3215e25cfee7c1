"""Divide an event's posts in two by their words, with a rule that also places the posts to come."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.arrays.matrices import membership, unit_rows
from hmg.terms import count_terms

RULE_WORDS = 300
MIN_WORD_POSTS = 3  # So that the rule, which outlasts `forget`, holds nothing that is peculiar to one post.
TRIES, ROUNDS = 12, 15


def split_weights(words: pd.Series) -> dict[str, float]:
    """By the hash of a word, how far it speaks for the smaller of the two groups. Empty if there are not two.

    This is spherical k-means on TF-IDF rows, with the best of several starts.
    """
    terms = count_terms(words)
    held = terms.matrix.sign()
    holders = held.sum(axis=0)
    rarity = np.log((len(words) + 1) / holders) * (holders >= MIN_WORD_POSTS)
    rows = unit_rows(sparse.csr_array(held * rarity))
    rng = np.random.default_rng(0)
    _, apart = max((_two_means(rows, rng) for _ in range(TRIES)), key=lambda found: found[0])
    if apart.all() or not apart.any():
        return {}
    centres = unit_rows((membership((apart ^ (apart.mean() > 0.5)).astype(int)) @ rows).toarray())
    weights = (centres[1] - centres[0]) * rarity
    kept = np.sort(np.argsort(-np.abs(weights), kind="stable")[: min(RULE_WORDS, np.count_nonzero(weights))])
    return dict(zip(map(str, terms.hashes[kept]), weights[kept].round(5).tolist()))


def _two_means(rows: sparse.csr_array, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """The sum of the rows' cosines with their centres, and each row's side."""
    first = rows[[rng.integers(rows.shape[0])]].toarray()[0]
    unlike = (1 - rows @ first).clip(min=1e-6).astype(float) ** 2
    centres = np.stack([first, rows[[rng.choice(len(unlike), p=unlike / unlike.sum())]].toarray()[0]])
    for _ in range(ROUNDS):
        apart = rows @ (centres[1] - centres[0]) > 0
        sums = np.stack([~apart @ rows, apart @ rows])
        centres = unit_rows(sums)
    return float(np.linalg.norm(sums, axis=1).sum()), apart


def goes_apart(words: pd.Series, weights: Mapping[str, float]) -> np.ndarray:
    terms = count_terms(words)
    known = pd.Series(list(weights.values()), np.array([*map(int, weights)], np.uint64), float)
    return terms.matrix.sign() @ known.reindex(terms.hashes, fill_value=0).to_numpy() > 0
