"""Posts from files, a corpus or a DataFrame, with their labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hmg.cleaning.columns import CORPUS_TERMS
from hmg.cleaning.deletions import Deletions
from hmg.corpus import Corpus
from hmg.errors import InputError
from hmg.pipeline.readers.in_memory import understood
from hmg.pipeline.readers.opening import shown
from hmg.pipeline.readers.read_log import ReadOptions, log, save_rejects
from hmg.pipeline.reading import Reader, labels_by_id
from hmg.pipeline.storage.settings import Settings, agree
from hmg.pipeline.writers.files import Location
from hmg.posts import bare
from hmg.store import kind_of

# Paths, texts or records, or a table of pandas, Polars or Arrow.
type Inputs = pd.DataFrame | Location | Iterable[Any]


def paths_of(inputs: Inputs) -> list[Path]:
    return understood(inputs)[0]


class Source:
    """`labels` is a separate table of ids and events, which replaces any labels in `inputs`.
    `keep` names further columns of plain tables, which pass unconverted.

    After `read`, `rows` is None for files. For posts in memory it has their index, and the `id` of the
    post that stands for each row, NA if that was set aside; detection adds its `block`.
    """

    def __init__(
        self,
        inputs: Inputs,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        labels: pd.DataFrame | Location | None = None,
        include_private: bool = False,
        keep: Sequence[str] = (),
    ) -> None:
        self.reader = Reader(
            ReadOptions(
                columns=columns or {},
                encoding=encoding,
                date_order=date_order,
                include_private=include_private,
                keep=keep,
            )
        )
        self.labels = labels
        self.rows: pd.DataFrame | None = None
        self.by_row = False  # Whether files too get `rows`, under their file, sheet and line.
        self.paths, self.data = understood(inputs)
        stored = [path for path in self.paths if kind_of(path)]
        if stored and len(self.paths) > 1:
            raise InputError(
                f"{stored[0]} must be the only input. To join inputs, preprocess their files together."
            )
        if stored and (columns or date_order) and labels is None:
            raise InputError(
                f"{stored[0]} is already read. Give --column and --date-order to `hmg preprocess`."
            )
        self.corpus = Corpus(stored[0]) if stored else None

    @property
    def deletions(self) -> Deletions:
        """After `read`: what the input asks to be deleted. The posts that `read` gave are free of it."""
        return self.reader.deletions

    def settings(self, given: dict[str, Any]) -> dict[str, Any]:
        """`given`, with the settings that a corpus was made with."""
        if not self.corpus:
            return given
        kept = {name: value for name, value in self.corpus.settings.items() if value is not None}
        kept.pop("terms", None)  # The preset decides, and a corpus keeps both kinds.
        return agree(given, kept, str(self.paths[0]))

    def read(self, settings: Settings, *, labels: bool) -> pd.DataFrame:
        """Cleaned posts. They keep a corpus's extraction if it is the one that `settings` ask for."""
        truth = self._labels() if labels else None
        own_labels = labels and truth is None
        if self.corpus:
            posts = _corpus_posts(self.corpus, settings)
            posts = posts if own_labels else posts.assign(event=pd.Series(dtype="str"))
        elif self.data is None:
            posts = self.reader.posts(self.paths, timezone=settings.timezone, labels=own_labels)
            self.rows = self.reader.ids.to_frame("id") if self.by_row else None
        else:
            posts, ids = self.reader.given(self.data, timezone=settings.timezone, labels=own_labels)
            self.rows = ids.to_frame("id")
        if truth is None or posts.empty:
            return posts
        events = posts.id.map(truth).astype("str")
        if events.isna().all():
            raise InputError("No post's id is among the labels. Check that the files share their ids.")
        log.info(f"Found labels for {events.count():,} of {len(posts):,} post(s).")
        return posts.assign(event=events)

    def _labels(self) -> pd.Series | None:
        if self.labels is None:
            return None
        if isinstance(self.labels, pd.DataFrame):
            return labels_by_id(self.reader.named(self.labels, "the labels"), "the labels")
        return labels_by_id(self.reader.table(Path(self.labels)), shown(self.labels))

    def save_rejects(self, folder: Path, prefix: str = "") -> None:
        save_rejects(self.reader.rejects, folder, prefix)

    def refuse_empty(self, posts: pd.DataFrame) -> None:
        if posts.empty:
            raise InputError(f"There are no posts in {', '.join(map(shown, self.paths)) or 'the input'}.")


def _corpus_posts(corpus: Corpus, settings: Settings) -> pd.DataFrame:
    posts = pd.concat([block.posts for block in corpus.blocks()], ignore_index=True)
    made_with = Settings(**corpus.settings)
    if not any(posts[name].list.len().any() for name in CORPUS_TERMS.values()):
        made_with = replace(made_with, terms=settings.terms)
    posts = posts.assign(**bare(posts)) if made_with == settings else bare(posts)
    return posts if corpus.has_block_column else posts.drop(columns="block")
