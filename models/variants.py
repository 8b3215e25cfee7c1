"""Other collections that a labelled block could have been, so that few blocks teach many situations."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg.heterograph import CHATTER, UNKNOWN
from hmg.lists import flatten, gather
from hmg.models.contract import Course
from hmg.models.evidence import Evidence, gather_evidence
from hmg.models.members import commonest
from hmg.terms import History

MAX_POSTS = 20_000
SAMPLE_POSTS = 1500
CELEBRITY_SHARE = 0.3
BARE_CHANCE = 0.65


@dataclass(frozen=True, eq=False)
class Variant:
    posts: pd.DataFrame
    evidence: Evidence
    labels: np.ndarray  # Of the distinct posts.
    cut_factor: float
    is_whole: bool


def variants_of(course: Course, count: int, rng: np.random.Generator) -> Iterator[Variant]:
    """For each block with labels: `count` altered samples of it, then the block itself, up to MAX_POSTS.

    The samples have events of other sizes and other amounts of chatter. In turn they also have longer
    posts and no history, a name that several events share, or fewer columns.
    """
    history = [memory.counts for memory in course.past]
    for posts, labels in course.blocks:
        known = labels != UNKNOWN
        if not known.any():
            continue
        kinds, kind = np.unique(labels, return_inverse=True)
        for turn in range(count):
            share = min(1, SAMPLE_POSTS / max((labels != CHATTER).sum(), 1)) * np.exp(rng.uniform(-2, 0))
            chance = share * np.exp(rng.normal(0, 0.7, len(kinds)))
            chance[kinds == CHATTER] = min(share * rng.choice([0, 0.1, 0.4, 1.5]), MAX_POSTS / len(posts))
            keep = rng.random(len(posts)) < chance[kind] * (2 if turn % 3 == 1 else 1)
            if not known[keep].any():
                continue
            part, truth = posts[keep].reset_index(drop=True), labels[keep]
            part = (_wordy, _with_celebrity, _bare)[turn % 3](part, truth, rng)
            past = history if turn % 3 == 1 else []
            yield _variant(part, truth, past, rng.uniform(0.9, 1.5), is_whole=False)
        # Labelled posts come first where there is not room for all.
        rows = np.sort(np.argsort(rng.random(len(posts)) - known)[:MAX_POSTS])
        whole = _variant(posts.iloc[rows].reset_index(drop=True), labels[rows], history, 1, is_whole=True)
        history = [*history, whole.evidence.counts]
        yield whole


def _variant(
    posts: pd.DataFrame, labels: np.ndarray, history: History, cut_factor: float, *, is_whole: bool
) -> Variant:
    evidence = gather_evidence(posts, history)
    distinct = commonest(evidence.original, labels, len(evidence.posts))
    return Variant(posts, evidence, distinct, cut_factor, is_whole)


def _wordy(posts: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Pad the posts with random words of the block, as where posts are longer and ramble more."""
    rows, words = flatten(posts.words)
    vocabulary, count = words.unique(), round(len(words) * rng.uniform(0.5, 1))
    rows = np.append(rows, rng.integers(len(posts), size=count))
    padding = vocabulary.take(rng.integers(max(len(vocabulary), 1), size=count))
    return posts.assign(words=gather(rows, pa.concat_arrays([words, padding]), len(posts)))


def _bare(posts: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Drop times, users and names, each by chance, so that the lack of one does not stand for the others."""
    nothing, never = pd.Series([[]] * len(posts), dtype=posts.words.dtype), np.zeros(len(posts), bool)
    for blanks in (
        {"created_at": posts.created_at.where(never)},
        {"author": posts.author.where(never), "mentions": nothing},
        {"entities": nothing, "hashtags": nothing},
    ):
        if rng.random() < BARE_CHANCE:
            posts = posts.assign(**blanks)
    return posts


def _with_celebrity(posts: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Put one more name into several events, as a head of state is in many stories of a day."""
    kinds, kind = np.unique(labels, return_inverse=True)
    chance = (rng.random(len(kinds)) < CELEBRITY_SHARE) * (kinds >= 0) * rng.uniform(0.1, 0.9, len(kinds))
    named = np.flatnonzero(rng.random(len(posts)) < chance[kind])
    columns = {}
    for column in ("words", "entities"):
        rows, terms = flatten(posts[column])
        terms = pa.concat_arrays([terms, pa.repeat("celebrity'", len(named))])
        columns[column] = gather(np.append(rows, named), terms, len(posts))
    return posts.assign(**columns)
