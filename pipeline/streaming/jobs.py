"""Name a job over many blocks, and show how far it is."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import pandas as pd
from tqdm import tqdm

from hmg.arrays.lists import joined
from hmg.blocks import Block
from hmg.cleaning.columns import LIST_COLUMNS
from hmg.posts import bare


def digest(blocks: Iterable[Block], *facts: object) -> str:
    """Names a job, so that running it again can be told from running another."""
    found = blake2b(repr(facts).encode(), digest_size=16)
    for block in blocks:
        posts = bare(block.posts)
        posts = posts.assign(**{name: joined(posts[name]) for name in LIST_COLUMNS})
        found.update(pd.util.hash_pandas_object(posts).to_numpy().tobytes())
    return found.hexdigest()


def progress[Item](items: Sequence[Item], action: str) -> Iterator[Item]:
    """Count blocks on stderr, if it is a terminal."""
    yield from tqdm(items, desc=action, unit="block", disable=None, leave=False)
