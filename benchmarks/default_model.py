"""Rebuild the shipped model: python benchmarks/default_model.py DATA

DATA is the folder of labelled corpora that docs/accuracy.md describes.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hmg.blocks import split_blocks
from hmg.labels import LabelNumbers
from hmg.models.detectors.contract import LabelledStream
from hmg.pipeline.reading import read_posts
from hmg.pipeline.storage.model import SHIPPED_PATH, Model
from hmg.pipeline.storage.settings import Settings
from hmg.store import writing
from hmg.text.extraction import extracted

# Each corpus and its weight. The rumours' labels are noisy, and two events hold most of the photos.
# The licence of `olympics` does not allow training.
TRAINED_ON = {
    **dict.fromkeys(["event2012", "event2018", "event2012_chatter", "headlines_untimed"], 1.0),
    **dict.fromkeys(["news_aggregator", "allsides", "weibo", "trec"], 1.0),
    "rumours": 0.3,
    "flickr_slice": 0.1,
}


def labelled_stream(data: Path, name: str, model: Model, unseen_days: Sequence[int] = ()) -> LabelledStream:
    """Also notes in `model` that it is trained on these posts."""
    numbers, posts = LabelNumbers(model.labels_seen), read_posts([data / f"{name}.parquet"])
    if name.startswith("event2012"):
        posts = posts[~posts.block.isin(unseen_days)].reset_index(drop=True)
    if name == "flickr_slice":  # The photos span years, with few events on any one day.
        posts = posts.assign(block=0)
    blocks = [extracted(block, Settings()).posts for block in split_blocks(posts, Settings())]
    stream = LabelledStream([], [(block, numbers(block.event)) for block in blocks], TRAINED_ON[name])
    model.labels_seen = numbers.next
    for block in blocks:
        model.record(block)
    return stream


def build(
    data: Path,
    output: Path,
    *,
    without: str | None = None,
    config: dict[str, Any] | None = None,
    unseen_days: Sequence[int] = (),
) -> None:
    """`without` leaves a corpus out, with any that holds the same posts, such as `event2012_chatter`.

    `unseen_days` leaves those blocks out of that corpus and of `event2012`.
    """
    model = Model.new("default", config or {})
    names = [name for name in TRAINED_ON if not (without and name.startswith(without))]
    model.detector.learn([labelled_stream(data, name, model, unseen_days) for name in names], seed=0)
    with writing(output, "model") as writer:
        writer.commit({"model": model.put(writer)})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]), SHIPPED_PATH)
