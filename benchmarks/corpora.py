"""The labelled corpora, and the folder where results are kept."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

FILES = {
    "English": "event2012",
    "French": "event2018",
    "chatter": "event2012_chatter",
    "headlines": "headlines_untimed",
    "Flickr": "flickr_slice",
}
TWEETS = ("English", "French")
# Blocks that are learned first, and never scored.
INITIAL_BLOCKS = {"English": 3, "French": 3, "chatter": 2, "headlines": 0}
# The blocks whose errors were studied in choosing the default detector's settings.
TUNED_ON = {"English": [*range(2, 10), 18], "French": [*range(2, 9)]}


@dataclass(frozen=True)
class Places:
    data: Path
    work: Path
    spacy_model: str = "en_core_web_lg"

    def file(self, corpus: str) -> Path:
        return self.data / f"{FILES[corpus]}.parquet"

    def posts(self, corpus: str) -> pd.DataFrame:
        table = pd.read_parquet(self.file(corpus))
        return table if "block" in table else table.assign(block=0)


def scored_part(posts: pd.DataFrame, corpus: str) -> pd.DataFrame:
    return posts[posts.block.rank(method="dense") > INITIAL_BLOCKS[corpus]]
