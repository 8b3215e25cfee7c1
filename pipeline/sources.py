"""Posts from files, a corpus or a DataFrame, as blocks that are extracted when their turn comes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd
from tqdm import tqdm

from hmg.blocks import Block
from hmg.corpus import Corpus
from hmg.errors import InputError
from hmg.extraction import extract
from hmg.pipeline.reading import read_posts
from hmg.pipeline.settings import Settings, agree
from hmg.posts import COLUMNS, clean_posts, name_columns
from hmg.store import kind_of

Location = str | os.PathLike[str]
Inputs: TypeAlias = pd.DataFrame | Location | Sequence[Location]
Item = TypeVar("Item")


class Source:
    def __init__(self, inputs: Inputs) -> None:
        self.frame = inputs if isinstance(inputs, pd.DataFrame) else None
        paths = (
            []
            if isinstance(inputs, pd.DataFrame)
            else [inputs]
            if isinstance(inputs, str | os.PathLike)
            else inputs
        )
        self.paths = [Path(path) for path in paths]
        stored = [path for path in self.paths if kind_of(path)]
        if stored and len(self.paths) > 1:
            raise InputError(
                f"{stored[0]} must be the only input. To join inputs, preprocess their files together."
            )
        self.corpus = Corpus(stored[0]) if stored else None

    def settings(self, given: dict[str, Any]) -> dict[str, Any]:
        """`given`, with the settings that a corpus was made with."""
        if not self.corpus:
            return given
        kept = {name: value for name, value in self.corpus.settings.items() if value is not None}
        return agree(given, kept, str(self.paths[0]))

    def read(self, settings: Settings, *, labels: bool) -> pd.DataFrame:
        """Cleaned posts. They keep a corpus's extraction if it is the one that `settings` ask for."""
        if self.corpus:
            posts = pd.concat([block.posts for block in self.corpus.blocks()], ignore_index=True)
            if Settings(**self.corpus.settings) != settings:
                posts = bare(posts)
            posts = posts if labels else posts.assign(event=pd.Series(dtype="str"))
            return posts if self.corpus.has_block_column else posts.drop(columns="block")
        if self.frame is None:
            return read_posts(self.paths, timezone=settings.timezone, labels=labels)
        frame = name_columns(self.frame)
        return bare(clean_posts(frame if labels else frame.assign(event=None), timezone=settings.timezone))

    def refuse_empty(self, posts: pd.DataFrame) -> None:
        if posts.empty:
            raise InputError(f"There are no posts in {', '.join(map(str, self.paths)) or 'the input'}.")


def bare(posts: pd.DataFrame) -> pd.DataFrame:
    """Only the known columns."""
    return posts[[name for name in COLUMNS if name in posts]]


def extracted(block: Block, settings: Settings) -> Block:
    return block if "words" in block.posts else Block(block.key, extract(block.posts, settings))


def digest(blocks: Iterable[Block], *facts: object) -> str:
    """Names a job, so that running it again can be told from running another."""
    found = blake2b(repr(facts).encode(), digest_size=16)
    for block in blocks:
        posts = bare(block.posts)
        found.update(
            pd.util.hash_pandas_object(posts.assign(tags=posts.tags.map("\x1f".join))).to_numpy().tobytes()
        )
    return found.hexdigest()


def progress(items: Sequence[Item], action: str) -> Iterator[Item]:
    """Count blocks on stderr, if it is a terminal."""
    yield from tqdm(items, desc=action, unit="block", disable=None, leave=False)
