"""Rebuild the shipped model: python benchmarks/default_model.py DATA

DATA is the folder of labelled corpora that docs/accuracy.md describes.
"""

import sys
from pathlib import Path

from hmg.blocks import split_blocks
from hmg.extraction import extracted
from hmg.heterograph import LabelNumbers
from hmg.models.contract import Course
from hmg.pipeline.model import SHIPPED_PATH, Model
from hmg.pipeline.reading import read_posts
from hmg.pipeline.settings import Settings
from hmg.store import writing

# Chatter is in four blocks of 29, so it is gone through three times, in different samples.
CORPORA = ("event2012", "event2018", *["event2012_chatter"] * 3, "flickr_slice")


def main(data: Path) -> None:
    model, courses = Model.new("default", {}), []
    for name in CORPORA:
        numbers = LabelNumbers(model.labels_seen)
        posts = read_posts([data / f"{name}.parquet"])
        if "block" not in posts:  # The photos span years, with few events on any one day.
            posts = posts.assign(block=0)
        blocks = [extracted(block, Settings()).posts for block in split_blocks(posts, Settings())]
        courses.append(Course([], [(block, numbers(block.event)) for block in blocks]))
        model.labels_seen = numbers.next
        for block in blocks:
            model.record(block)
    model.detector.learn(courses, seed=0)
    with writing(SHIPPED_PATH, "model") as writer:
        writer.commit({"model": model.put(writer)})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
