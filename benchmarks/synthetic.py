"""A seeded stream of invented posts with planted events, of any size. Scores on it are synthetic."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

START = pd.Timestamp("2024-05-06", tz="UTC")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
FILLERS = ["the", "and", "of", "with", "that", "this", "is", "for", "have", "they", "from", "what", "about"]
# The chance that a post holds each of its event's terms. The first three are names.
KEY_TERMS = np.array([0.75, 0.45, 0.2, 0.55, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1, 0.1, 0.1])
NAMES = 3
HUBS = {"#breaking": 0.1, "#news": 0.05, "@newsdesk": 0.03}
MIN_EVENT_POSTS = 10


def synthetic_posts(
    posts_per_day: int, *, days: int = 1, chatter: float = 0.5, reposts: float = 0.1, seed: int = 0
) -> pd.DataFrame:
    """Columns `id`, `text`, `created_at`, `author` and `event`. Events may run on over midnight."""
    rng, count = np.random.default_rng(seed), posts_per_day * days
    sizes = (MIN_EVENT_POSTS * (1 + rng.pareto(1.1, count))).clip(max=max(posts_per_day // 50, 100))
    event = np.searchsorted(sizes.cumsum(), np.arange(count) * (1 - chatter))
    events = event.max() + 1
    onset, life = rng.uniform(0, 24 * days, events), rng.lognormal(1, 0.8, events)
    hours = (onset[event] + rng.exponential(life[event])) % (24 * days)
    event = np.where(rng.random(count) < chatter, -1, event)
    hours = np.where(event < 0, rng.uniform(0, 24 * days, count), hours)

    def sometimes(words: pa.Array, chance: np.ndarray | float) -> pa.Array:
        return pc.if_else(rng.random(count) < chance, words, None)

    keys = [_spell(_zipf(rng, events, 2000)) for _ in KEY_TERMS]
    keys[:NAMES] = [pc.utf8_capitalize(_join([name, "n"])) for name in keys[:NAMES]]
    keys.append(_join(["#", keys[0], keys[1]]))
    slots = [
        sometimes(key.take(event.clip(min=0)), chance * (event >= 0))
        for key, chance in zip(keys, [*KEY_TERMS, 0.15])
    ]
    slots += [sometimes(_spell(_zipf(rng, count, 100)), np.where(event < 0, 0.9, 0.5)) for _ in range(9)]
    slots += [pa.array(FILLERS).take(rng.integers(len(FILLERS), size=count)) for _ in range(8)]
    slots = [slots[-1], *(slots[at] for at in rng.permutation(len(slots) - 1))]
    slots += [sometimes(pa.scalar(hub), share) for hub, share in HUBS.items()]
    slots.append(sometimes(_join(["@", _spell(_zipf(rng, count, 5000))]), 0.2))
    text, author = pd.Series(_join(slots, " "), dtype="str"), _spell(_zipf(rng, count, 5000))

    table = pd.DataFrame({"text": text, "hours": hours, "author": author.to_pandas(), "event": event})
    copies = np.flatnonzero(rng.random(count) < reposts)
    # A few posts get most of the reposts.
    source = table.iloc[rng.permutation(count)[_zipf(rng, len(copies), count // 500 + 1) % count]]
    table.loc[copies, "text"] = ("RT @" + source.author + ": " + source.text).array
    table.loc[copies, "hours"] = (source.hours.to_numpy() + rng.exponential(0.5, len(copies))) % (24 * days)
    table.loc[copies, "event"] = source.event.to_numpy()
    table = table.sort_values("hours", ignore_index=True).reset_index(names="id")
    table["created_at"] = START + pd.to_timedelta((table.pop("hours") * 3600).astype("int64"), unit="s")
    return table.astype({"id": "str", "event": "str"})


def _zipf(rng: np.random.Generator, count: int, head: int) -> np.ndarray:
    """Ranks from a power law with no last rank, so the vocabulary grows with the stream."""
    return (head * rng.pareto(0.5, count)).clip(max=1e12).astype(np.int64)


def _spell(ranks: np.ndarray) -> pa.Array:
    distinct, inverse = np.unique(ranks + len(SYLLABLES), return_inverse=True)
    syllables = []
    while distinct.any():
        syllables.append(pc.if_else(distinct > 0, pa.array(SYLLABLES).take(distinct % len(SYLLABLES)), None))
        distinct //= len(SYLLABLES)
    return _join([*syllables, "r"]).take(inverse)


def _join(parts: list[pa.Array | str], between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*parts, between, null_handling="skip")
