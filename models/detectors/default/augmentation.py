"""Other collections that a labelled block could have been, so that few blocks teach many situations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import flatten, gather
from hmg.arrays.matrices import keep_values, membership, row_numbers
from hmg.labels import CHATTER, UNKNOWN
from hmg.models.detectors.contract import LabelledStream
from hmg.models.detectors.default.block_terms import BlockTerms, block_terms
from hmg.models.detectors.default.config import DetectorConfig
from hmg.models.members import commonest
from hmg.terms import HISTORY_BLOCKS, History, count_terms

MAX_POSTS = 20_000
SAMPLE_POSTS = 1500
MAX_SAMPLES = 42  # Of one stream.
SMALL_EVENT_POSTS = 3
MIXED_CHANCE = 0.4
NOISE_CHANCE, NOISE_WORDS, NOISE_SECONDS = 0.2, (2, 6), 4 * 3600
HUB_CHANCE = 0.5
CHANNEL_CHANCE, CHANNELS, FOOTER_WORDS = 0.4, (4, 600), 2
CELEBRITY_SHARE = 0.3
BARE_CHANCE = 0.65
Labelled = tuple[pd.DataFrame, np.ndarray]


@dataclass(frozen=True, eq=False)
class AugmentedBlock:
    posts: pd.DataFrame
    block: BlockTerms
    labels: np.ndarray  # Of the distinct posts.
    is_whole: bool
    has_noise: bool = False


def augment(
    stream: LabelledStream, others: Sequence[LabelledStream], config: DetectorConfig, rng: np.random.Generator
) -> Iterator[AugmentedBlock]:
    """Each block with labels, up to MAX_POSTS, and about `variants` altered samples per block or 1,000 posts.

    The samples have fewer or smaller events, and other amounts of chatter. In turn they also have a name
    that several events share, fewer columns, longer posts or other times. Most have no history. Some are
    mixed with a sample of one of the `others`, so that small and large events meet in one block.
    Some come from accounts that post about everything, and some get chatter of random words.
    """
    history, sizes = [memory.counts for memory in stream.past], _labelled_posts(stream)
    if not sizes.any():
        return
    total = min(config.variants * max(np.count_nonzero(sizes), sizes.sum() // 1000), MAX_SAMPLES)
    sources = rng.choice(len(sizes), total, p=sizes / sizes.sum())
    for number in np.flatnonzero(sizes).tolist():
        posts, labels = stream.blocks[number]
        for turn in np.flatnonzero(sources == number):
            part, truth = _sample(posts, labels, rng)
            part = (_with_celebrity, _bare, _wordy, _retimed, _retimed)[turn % 5](part, truth, rng)
            if others and rng.random() < MIXED_CHANCE:
                part, truth = _mixed(part, truth, others, rng)
            if (truth == UNKNOWN).all():
                continue
            if rng.random() < CHANNEL_CHANCE:
                part = from_channels(part, CHANNELS, rng)
            if has_noise := rng.random() < NOISE_CHANCE:
                count = round(len(part) * rng.uniform(0.15, 0.6)) + 10
                part, truth = with_noise(part, truth, count, round(count * log_uniform((1, 7), rng)), rng)
            sample = _augmented(part, truth, history if turn % 3 == 0 else [], config, is_whole=False)
            yield replace(sample, has_noise=has_noise)
        # Labelled posts come first where there is not room for all.
        rows = np.sort(np.argsort(rng.random(len(posts)) - (labels != UNKNOWN))[:MAX_POSTS])
        whole = _augmented(
            posts.iloc[rows].reset_index(drop=True), labels[rows], history, config, is_whole=True
        )
        history = [*history, whole.block.counts][-HISTORY_BLOCKS:]
        yield whole


def _labelled_posts(stream: LabelledStream) -> np.ndarray:
    return np.array([(labels != UNKNOWN).sum() for _, labels in stream.blocks])


def _augmented(
    posts: pd.DataFrame, labels: np.ndarray, history: History, config: DetectorConfig, *, is_whole: bool
) -> AugmentedBlock:
    block = block_terms(posts, history, config.graph.max_term_share)
    return AugmentedBlock(posts, block, commonest(block.original, labels, len(block.posts)), is_whole)


def _sample(posts: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> Labelled:
    """Some of each event, or some events, or those that a search for one word would find. Never empty."""
    kinds, kind, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    are_small, way = np.median(sizes) <= SMALL_EVENT_POSTS, rng.integers(3)
    chance = np.exp(rng.normal(0.5 * are_small, 0.7, len(kinds))).clip(max=1)
    if way == 0 and not are_small:
        chance *= np.exp(rng.uniform(-3, 0))
    elif way == 1:
        chance *= rng.random(len(kinds)) < np.exp(rng.uniform(-2.5, 0))
    else:
        found = _searched(posts, kind, rng)
        chance *= found | (rng.random(len(kinds)) < found.mean() * rng.uniform(0, 2))
    on_topic = kinds != CHATTER
    room = min(1, SAMPLE_POSTS / max(chance[on_topic] @ sizes[on_topic], 1))
    chance *= rng.random(len(kinds)) < room if are_small else room
    share = chance[on_topic] @ sizes[on_topic] / max(sizes[on_topic].sum(), 1)
    chance[~on_topic] = min(share * rng.choice([0, 0.1, 0.4, 1.5, 8]), MAX_POSTS / len(labels))
    keep = rng.random(len(labels)) < chance[kind]
    keep[rng.integers(len(keep))] = True
    return posts[keep].reset_index(drop=True), labels[keep]


def _searched(posts: pd.DataFrame, kind: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The events that often use one word, which is the likelier to be drawn the more events do."""
    uses = membership(kind) @ count_terms(posts.words).matrix.sign()
    often = keep_values(uses, uses.data > np.bincount(kind)[row_numbers(uses)] * 0.34).sign()
    chances = np.append(often.sum(axis=0, dtype=float) ** 2.5, 1e-9)
    return often @ (np.arange(often.shape[1]) == rng.choice(len(chances), p=chances / chances.sum())) > 0


def _mixed(
    posts: pd.DataFrame, labels: np.ndarray, others: Sequence[LabelledStream], rng: np.random.Generator
) -> Labelled:
    weights = np.array([other.weight for other in others])
    other = others[rng.choice(len(others), p=weights / weights.sum())]
    sizes = _labelled_posts(other)
    guests, known = other.blocks[int(rng.choice(len(sizes), p=sizes / sizes.sum()))]
    guests, known = _sample(guests, known, rng)
    if guests.created_at.isna().all():
        guests = _retimed(guests, known, rng)
    times = guests.created_at - guests.created_at.min()
    guests = guests.assign(
        created_at=posts.created_at.min() + times
        if posts.created_at.notna().any()
        else guests.created_at.where(times.isna())
    )
    known = np.where(known >= 0, known + labels.max() + 3, known)
    return pd.concat([posts, guests], ignore_index=True)[posts.columns], np.append(labels, known)


def with_noise(
    posts: pd.DataFrame, labels: np.ndarray, count: int, vocabulary: int, rng: np.random.Generator
) -> Labelled:
    """Add chatter of random words. It has so few that it forms groups by chance, as in a huge block."""
    noise, nothing = (
        posts.sample(count, replace=True, random_state=rng),
        gather(np.zeros(0, int), pa.array([], pa.string()), count),
    )
    rows = np.repeat(np.arange(count), rng.integers(*NOISE_WORDS, size=count))
    chances = 1 / (np.arange(vocabulary) + 10)
    words = [
        f"{number:x}"[::-1] + "'"
        for number in rng.choice(len(chances), len(rows), p=chances / chances.sum()) + 4096
    ]
    noise = noise.assign(
        words=gather(rows, pa.array(words), count),
        created_at=noise.created_at
        + pd.to_timedelta(rng.integers(-NOISE_SECONDS, NOISE_SECONDS, count), "s"),
        author=[f"noise'{at}" for at in rng.integers(2**31, size=count)],
        **dict.fromkeys(("entities", "hashtags", "mentions"), nothing),
    )
    both = pd.concat([posts, noise.astype(posts.dtypes)], ignore_index=True)
    labels = np.append(labels, np.full(count, CHATTER))
    if rng.random() < HUB_CHANCE:  # A tag such as #breaking, which is all that some of the chatter shares.
        both = _with_name(both, rng.random(len(both)) < np.where(labels == CHATTER, 0.4, 0.05), "hub'")
    return both, labels


def _retimed(posts: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Delay each post by some hours: a crawler gives a story's posts nearly the same time, or none."""
    kinds, kind = np.unique(labels, return_inverse=True)
    onsets = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(
        rng.integers(86_400, size=len(kinds))[kind], "s"
    )
    delays = rng.exponential(3600 * np.exp(rng.uniform(-0.5, 2)), len(posts)).astype(int)
    times = (
        posts.created_at
        if posts.created_at.notna().any()
        else pd.Series(onsets, dtype=posts.created_at.dtype)
    )
    return posts.assign(created_at=times + pd.to_timedelta(delays, "s"))


def _wordy(posts: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Pad the posts with random words of the block, as where posts are longer and ramble more."""
    rows, words = flatten(posts.words)
    vocabulary, count = words.unique(), round(len(words) * log_uniform((0.5, 3), rng))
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
    return _with_name(posts, rng.random(len(posts)) < chance[kind], "celebrity'")


def from_channels(posts: pd.DataFrame, count: tuple[int, int], rng: np.random.Generator) -> pd.DataFrame:
    """Deal the posts out to some accounts, which each cover every story, and sign some of their posts."""
    shares = rng.exponential(size=round(log_uniform(count, rng)))
    channel = rng.choice(len(shares), len(posts), p=shares / shares.sum())
    names = pa.array([f"{at}'channel" for at in range(len(shares))]).take(channel)
    posts = posts.assign(author=pd.array(names, posts.author.dtype))
    for column, terms in (("mentions", 1), ("words", FOOTER_WORDS)):
        signed = rng.random(len(posts)) < rng.uniform(-0.5, 1, len(shares))[channel]
        for term in range(terms):
            posts = _with_terms(posts, signed, pc.binary_join_element_wise(names, str(term), ""), column)
    return posts


def _with_name(posts: pd.DataFrame, chosen: np.ndarray, name: str) -> pd.DataFrame:
    return _with_terms(posts, chosen, pa.repeat(name, len(posts)), "words", "entities")


def _with_terms(posts: pd.DataFrame, chosen: np.ndarray, terms: pa.Array, *columns: str) -> pd.DataFrame:
    """`terms` has one for each post, which the `chosen` ones get."""
    lists = {}
    for column in columns:
        rows, own = flatten(posts[column])
        both = pa.concat_arrays([own, terms.filter(chosen)])
        lists[column] = gather(np.append(rows, np.flatnonzero(chosen)), both, len(posts))
    return posts.assign(**lists)


def log_uniform(bounds: tuple[float, float], rng: np.random.Generator, count: int | None = None) -> Any:
    return np.exp(rng.uniform(*np.log(bounds), count))
