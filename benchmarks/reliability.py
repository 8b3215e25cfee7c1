"""How often the events with a given score are what the score says."""

from collections.abc import Iterator
from itertools import pairwise

import pandas as pd

import hmg
from benchmarks.corpora import Places
from hmg.posts import NO_EVENT

COLLECTIONS = ("olympics", "event2012_chatter", "allsides", "trec")
BANDS = (0, 0.5, 0.7, 0.9, 1)


def reliability(places: Places) -> Iterator[pd.DataFrame]:
    """A row for each event in each block: its score, and whether most of its posts share an event's label."""
    for name in COLLECTIONS:
        posts = pd.read_parquet(places.data / f"{name}.parquet")
        found = hmg.detect(posts.drop(columns="event")).assignments.dropna(subset="event")
        each = found.assign(label=found.id.map(posts.set_index("id").event)).groupby(["block", "event"])
        shares = each.label.agg(lambda labels: labels[labels != NO_EVENT].value_counts().max() / len(labels))
        yield pd.DataFrame({"scored": name, "score": each.score.max(), "is_right": shares > 0.5})


def reliability_table(events: pd.DataFrame) -> pd.DataFrame:
    bands = pd.cut(events.score, BANDS, labels=[f"{low} to {high}" for low, high in pairwise(BANDS)])
    cells = events.groupby([bands, "scored"]).is_right.agg(
        lambda right: f"{right.mean():.2f} of {len(right):,}"
    )
    return cells.unstack()[list(COLLECTIONS)].rename_axis("score")
