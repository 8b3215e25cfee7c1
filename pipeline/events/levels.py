"""The two levels of a run, events and the developments within them: their ids, and where they are kept.

A development's number packs its event's number and its own, so that both levels are arrays of integers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

EVENTS_PER_PART = 1000
_ORDINAL_BITS = 32


def packed(events: np.ndarray, ordinals: np.ndarray) -> np.ndarray:
    """The number of development "e12.3", from 12 and 3."""
    return (events.astype(np.int64) << _ORDINAL_BITS) + ordinals


def event_of(developments: np.ndarray) -> np.ndarray:
    """12 for the number of "e12.3", and -1 for -1."""
    return developments >> _ORDINAL_BITS


def ordinal_of(developments: np.ndarray) -> np.ndarray:
    """3 for the number of "e12.3"."""
    return developments & (2**_ORDINAL_BITS - 1)


def event_ids(numbers: np.ndarray) -> pd.Series:
    """Ids such as "e12" for 12, and null for a negative number."""
    return ("e" + pd.Series(numbers, dtype="int64").astype("str")).where(numbers >= 0)


def event_numbers(ids: pd.Series) -> np.ndarray:
    return ids.astype("str").str[1:].fillna("-1").astype("int64").to_numpy()


def development_ids(numbers: np.ndarray) -> pd.Series:
    """Ids such as "e12.3", and null for a negative number."""
    codes, distinct = pd.factorize(numbers)
    pairs = zip(event_of(distinct).tolist(), ordinal_of(distinct).tolist())
    ids = [None if event < 0 else f"e{event}.{ordinal}" for event, ordinal in pairs]
    return pd.Series(pd.array(ids, dtype="str").take(codes))


def development_numbers(ids: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(ids)
    pairs = np.array([each[1:].split(".") for each in distinct], np.int64).reshape(-1, 2)
    return np.append(packed(*pairs.T), -1)[codes]


@dataclass(frozen=True)
class Level:
    name: str  # Also the column that holds its ids.
    table: str
    sightings: str
    ids: Callable[[np.ndarray], pd.Series]
    numbers: Callable[[pd.Series], np.ndarray]
    unit: Literal["hour", "minute"]  # In which a sighting counts its posts over time.
    peak_widths: tuple[int, ...]  # In units, the stretches of time among which a peak is looked for.

    @property
    def parts(self) -> str:
        """The key under which a manifest, and each block in it, lists the parts of the two tables."""
        return f"{self.name}_parts"

    @property
    def time_columns(self) -> tuple[str, str]:
        """Of a sighting: the units since 1970 in which it has posts, and how many."""
        return f"{self.unit}s", f"{self.unit}_posts"


EVENT = Level("event", "events.parquet", "sightings.parquet", event_ids, event_numbers, "hour", (1,))
DEVELOPMENT = Level(
    "development",
    "developments.parquet",
    "development_sightings.parquet",
    development_ids,
    development_numbers,
    "minute",
    (1, 5, 15, 60),
)
LEVELS = (EVENT, DEVELOPMENT)
