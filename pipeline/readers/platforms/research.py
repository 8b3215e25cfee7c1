"""The tweet corpora of event detection papers, whose arrays have no header and differ in width."""

from typing import Any

import pandas as pd

from hmg.cleaning.cells import exact_strings
from hmg.cleaning.ids import tweet_times

_EVENT2012 = (
    "event id text author created_at user_loc place_type place place_country_code hashtags corpus_mentions "
    "image_urls corpus_entities words corpus_words sampled_words"
)
_EVENT2018 = (
    "id author text local_time event corpus_mentions hashtags urls words created_at corpus_words "
    "corpus_entities sampled_words"
)
_SOCIALED = "id text event words corpus_words corpus_entities author created_at urls hashtags corpus_mentions"
LAYOUTS = {
    16: ("Event2012", _EVENT2012),
    18: ("Event2012", f"original_index {_EVENT2012} day"),
    13: ("Event2018", _EVENT2018),
    15: ("Event2018", f"original_index {_EVENT2018} day"),
    11: ("SocialED", _SOCIALED),
}


def corpus_table(cells: list[Any], width: int, source: str) -> pd.DataFrame:
    """The rows of `cells`, under the standard names."""
    names = LAYOUTS[width][1].split()
    columns = {name: [_plain(cell) for cell in cells[at::width]] for at, name in enumerate(names)}
    table = pd.DataFrame(columns, dtype=object)
    # Event2018's own times are on a Chinese clock, and the ids also have the milliseconds.
    times = tweet_times(exact_strings(table["id"], source)[0])
    return (
        table if times is None else table.assign(created_at=times.astype(object).fillna(table["created_at"]))
    )


def _plain(cell: Any) -> Any:
    """A value, or a list of words. Entities may be pairs of a text and its type."""
    if isinstance(cell, list | tuple):
        items = (item[0] if isinstance(item, list | tuple) and item else item for item in cell)
        return [str(item) for item in items if isinstance(item, str | int)]
    return cell if isinstance(cell, str | int | float) else None
