"""The tables that users read: assignments, and events summed from their sightings in each block."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hmg.blocks import Block
from hmg.lists import flatten
from hmg.matrices import ranks_within
from hmg.times import TIME_DTYPE

NAME_WORDS = 5
EXAMPLE_CHARACTERS = 500
_SIGHTING_TYPES = {
    "number": "int64",
    "posts": "int64",
    "score": "float64",
    "start": TIME_DTYPE,
    "end": TIME_DTYPE,
    "name": "str",
    "example": "str",
    "merged_into": "str",
}


def event_ids(numbers: np.ndarray) -> pd.Series:
    """ "e12" for 12, and null for a negative number."""
    return ("e" + pd.Series(numbers, dtype="int64").astype("str")).where(numbers >= 0)


def event_numbers(ids: pd.Series) -> np.ndarray:
    return ids.astype("str").str[1:].fillna("-1").astype("int64").to_numpy()


def assignments_of(block: Block, events: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {"id": block.posts.id, "block": block.key, "event": event_ids(events), "score": scores}
    )


def sightings_of(
    block: Block, events: np.ndarray, scores: np.ndarray, gone: Mapping[int, int]
) -> pd.DataFrame:
    """A row per event of the extracted posts, and an empty one for each that is `gone` into another."""
    posts = block.posts[["created_at", "text"]].assign(number=events, score=scores)
    names, posts["typical"] = _names(block.posts.words, events)
    by_event = posts[events >= 0].groupby("number")
    seen = by_event.agg(
        posts=("text", "size"), score=("score", "max"), start=("created_at", "min"), end=("created_at", "max")
    )
    seen["name"] = names
    seen["example"] = posts.text.loc[by_event.typical.idxmax()].str[:EXAMPLE_CHARACTERS].to_numpy()
    table = seen.reindex([*seen.index, *gone]).fillna({"posts": 0})
    table["merged_into"] = event_ids(np.array([-1] * len(seen) + [*gone.values()], np.int64)).to_numpy()
    return table.rename_axis("number").reset_index().astype(_SIGHTING_TYPES).assign(block=block.key)


def _names(words: pd.Series, events: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """Each event's most telling words, and for each post how many of its event's it holds."""
    rows, values = flatten(words)
    coded = values.dictionary_encode()
    used = pd.DataFrame({"row": rows, "word": coded.indices.to_numpy()}).drop_duplicates()
    rarity = np.log(2 * len(events) / np.bincount(used.word).clip(min=1))
    used["number"] = events[used.row]
    tally = used[used.number >= 0].groupby(["number", "word"], sort=False).size().reset_index(name="posts")
    tally["rank"] = ranks_within(
        pd.factorize(tally.number)[0], (tally.posts * rarity[tally.word] ** 0.5).to_numpy()
    )
    top = tally[tally["rank"] < NAME_WORDS].sort_values(["number", "rank"])
    spelled = pd.Series(
        coded.dictionary.take(top.word.to_numpy()).to_pylist(), index=top.number, dtype=object
    )
    names = spelled.groupby(level=0).agg(" ".join)
    return names, np.bincount(used.merge(top, on=["number", "word"]).row, minlength=len(events))


def events_of(sightings: pd.DataFrame) -> pd.DataFrame:
    """One row per event, from sightings in block order. An event is named after its largest sighting."""
    everything = sightings.groupby("number")
    largest = sightings.loc[everything.posts.idxmax()].set_index("number")
    # An event with no posts left keeps the block in which it last had some.
    blocks = (
        sightings[(sightings.posts > 0) | (everything.posts.transform("sum") == 0)].groupby("number").block
    )
    table = pd.DataFrame(
        {
            "name": largest["name"],
            "posts": everything.posts.sum(),
            "score": everything.score.max(),
            "start": everything.start.min(),
            "end": everything.end.max(),
            "first_block": blocks.first(),
            "last_block": blocks.last(),
            "example": largest.example,
            "merged_into": everything.merged_into.last().where(everything.posts.sum() == 0),
        }
    ).reset_index()
    return pd.concat([event_ids(table.pop("number").to_numpy()).rename("event"), table], axis=1)
