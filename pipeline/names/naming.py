"""Name each event with a quote if one speaks for its posts, and else with the key phrases that they hold.

The choice is made from the sum of what an event's sightings offer, so that the name fits all of its days.
Developments are named in the same way.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg.arrays.matrices import best_within, ranks_within
from hmg.pipeline.names.key_phrases import PHRASES, phrase_names
from hmg.pipeline.names.offered import MAIN_STEMS, Offered, best_worths, column_of

MIN_BACKING = 0.2  # From here on, a quote speaks for its event.
_SUBJECT_STEMS = 2  # Such as a first and a last name, which any remark about that person holds.
STORY_STEMS, _STORY_WORTH = 5, 0.55
_LEAST_WORTH = 0.01
_MIN_POSTS = 0.25  # Of the main sighting's. The quote of a smaller one is too much a matter of chance.
_MIN_CLAIM = 0.42  # Of the posts, the share that hold the third commonest word of a quote.
_MIN_SAID = 0.8  # A quote's stems are worth this much of the event's main stems.


def names_of(
    sightings: pd.DataFrame, offered: Offered, weights: np.ndarray, *, inner: bool
) -> tuple[np.ndarray, pd.Series]:
    """Per event, the row of the sighting that words it, and its name.

    `weights` say how well each sighting stands for the others of its event. Sightings of format 1 offer
    nothing. While one of them is an event's main one, the event keeps its name.
    """
    owners, posts, (quotes, terms) = offered.owners, offered.posts, offered.quoted
    main = best_within(owners, weights)
    large = (posts >= _MIN_POSTS * posts[main][owners]) & (posts[main] > 0)[owners]
    backing = backing_of(quotes, offered.worths[terms], len(owners))
    said = np.bincount(quotes, offered.worths[terms], len(owners))
    most = offered.best(MAIN_STEMS).sum(axis=1)
    backed = (backing >= MIN_BACKING) | tell_one_story(offered.best(STORY_STEMS))[owners]
    # A quote from one day must say something beyond its subject that holds for most posts of all days.
    backed &= best_worths(quotes, offered.shares[terms], len(owners), _SUBJECT_STEMS + 1)[:, -1] >= _MIN_CLAIM
    speaks = large & backed & (said >= _MIN_SAID * most[owners])
    best = best_within(owners, speaks * (backing + _LEAST_WORTH) * said * weights**0.25)
    rows = np.where(speaks[best], best, main)

    unnamed = ~speaks[best] & (posts[main] > 0)
    read = np.flatnonzero(unnamed[owners])
    phrases = column_of(sightings, "phrases", pa.list_(PHRASES)).take(read)
    listed = phrase_names(phrases, read, offered, len(main), inner=inner)
    quoted = sightings["name"].array.take(rows)
    return rows, pd.Series([one or other for one, other in zip(listed, quoted.tolist())], dtype="str")


def tell_one_story(best: np.ndarray) -> np.ndarray:
    """Whether most posts of each event share more than a subject. `best` has its highest worths.

    Then any statement that holds their main words will do, in whatever words it puts the rest.
    """
    return (best[:, _SUBJECT_STEMS] >= _STORY_WORTH) & (best[:, -1] >= _STORY_WORTH / 2)


def backing_of(quotes: np.ndarray, worths: np.ndarray, count: int) -> np.ndarray:
    """How far the posts say what each of `count` quotes says about its subject, from its stems' `worths`.

    It is the mean worth of all but its best two. The mean is geometric, so that the other words cannot make
    up for a detail that few posts have.
    """
    claim = ranks_within(quotes, worths) >= _SUBJECT_STEMS
    sizes = np.bincount(quotes[claim], minlength=count)
    logs = np.bincount(quotes[claim], np.log(worths[claim].clip(min=_LEAST_WORTH)), count)
    return np.exp(logs / sizes.clip(min=1)) * (sizes > 0)
