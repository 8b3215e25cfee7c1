"""The measures of the suite of real collections, which docs/accuracy.md defines."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hmg.posts import NO_EVENT

MEASURES = {
    **dict.fromkeys(["event2012", "event2018", "headlines_untimed", "news_aggregator"], "f1"),
    **dict.fromkeys(["allsides", "weibo", "olympics"], "f1"),
    **dict.fromkeys(["trec", "rumours"], "stream"),
    "telegram": "as_event",
    **dict.fromkeys(["health_news", "debate", "match"], "as_either"),
    "sample_stream": "largest",
}


def blocks_of(posts: pd.DataFrame) -> np.ndarray:
    """Each post's block, numbered in order of time."""
    keys = posts.get("block", posts.created_at.dt.floor("D") if "created_at" in posts else None)
    return np.zeros(len(posts), int) if keys is None else pd.factorize(keys, sort=True)[0]


def numbered(ids: pd.Series) -> np.ndarray:
    """Numbers from 0, where a post without an id has one to itself."""
    codes = pd.factorize(ids)[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def bcubed(true: np.ndarray, found: np.ndarray, blocks: np.ndarray) -> float:
    cells = pd.DataFrame({"block": blocks, "true": true, "found": found}).value_counts()
    precision, recall = (
        (cells**2 / cells.groupby(["block", side]).transform("sum")).sum() / len(true)
        for side in ("found", "true")
    )
    return 2 * precision * recall / (precision + recall)


def best_match(about: np.ndarray, found: np.ndarray) -> float:
    """The F1 of the cluster that best matches the posts `about` something."""
    return (2 * np.bincount(found, about) / (np.bincount(found) + about.sum())).max()


def _happenings(posts: pd.DataFrame, table: pd.DataFrame, levels: list[np.ndarray]) -> float:
    scores = []
    for start, end, pattern in zip(table["from"], table.until, table.pattern):
        period = posts.created_at.between(start or "1970", end or "2100", inclusive="left")
        texts, parts = posts.text[period].drop_duplicates(), pattern.split(" & ")
        about = np.array([all(re.search(part, text, re.I | re.S) for part in parts) for text in texts])
        scores.append(max(best_match(about, found[texts.index]) for found in levels))
    return float(np.mean(scores))


def measure(data: Path, name: str, assignments: pd.DataFrame) -> float:
    """The score of the collection `name`. `assignments` has `id`, `event` and perhaps `development`."""
    posts, kind = pd.read_parquet(data / f"{name}.parquet").reset_index(drop=True), MEASURES[name]
    rows = assignments.set_index("id").loc[posts.id]
    events = numbered(rows.event)
    if kind == "largest":
        return np.bincount(events).max() / len(posts)
    if kind in ("f1", "stream"):
        known = (posts.event.notna() & (posts.event != NO_EVENT)).to_numpy()
        return bcubed(numbered(posts.event)[known], events[known], blocks_of(posts)[known] * (kind == "f1"))
    table = pd.read_csv(data / "happenings.csv", keep_default_na=False)
    finer = [numbered(rows.development)] if kind == "as_either" and "development" in rows else []
    return _happenings(posts, table[table.collection == name], [events, *finer])
