"""Score a run, a predictions file or embeddings against labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.cluster import KMeans

from hmg.arrays.lists import vectors_of
from hmg.blocks import Block, key_order
from hmg.cleaning.cells import as_blocks, as_strings
from hmg.cleaning.columns import name_columns
from hmg.errors import InputError
from hmg.labels import LabelNumbers
from hmg.models import sampling
from hmg.pipeline.reading import labels_by_id, read_table
from hmg.pipeline.sources import Inputs, Source
from hmg.pipeline.storage.run import Run
from hmg.pipeline.storage.settings import Settings, given_settings, with_values
from hmg.pipeline.writers.files import Location
from hmg.pipeline.writers.predictions import TRAINED_BLOCKS, trained_blocks_of
from hmg.posts import NO_EVENT
from hmg.store import kind_of
from hmg.text.extraction import extracted

METRICS = {
    "nmi": metrics.normalized_mutual_info_score,
    "ami": metrics.adjusted_mutual_info_score,
    "ari": metrics.adjusted_rand_score,
}


def agreement(
    truth: pd.Series | np.ndarray, found: pd.Series | np.ndarray, names: Iterable[str] = tuple(METRICS)
) -> dict[str, float]:
    """The METRICS of these `names`. A post whose `found` event is null is a cluster of one."""
    clusters = pd.factorize(found)[0]
    clusters = np.where(clusters < 0, len(clusters) + np.arange(len(clusters)), clusters)
    return {name: METRICS[name](pd.factorize(truth)[0], clusters) for name in names}


def true_k_clusters(embeddings: np.ndarray, truth: pd.Series | np.ndarray, seed: int) -> np.ndarray:
    """By k-means, told the true number of events."""
    return KMeans(len(pd.unique(truth)), n_init=10, random_state=seed).fit_predict(embeddings)


@dataclass(frozen=True)
class Evaluation:
    blocks: pd.DataFrame  # By block: `posts` scored, `nmi`, `ami`, `ari` and `trained_on`.
    oracle: bool  # Whether k-means was told the true number of events.
    unmatched: int  # Labelled posts that had no prediction.
    # For each found `event` and true `label` that share posts: how many `posts`, and the `id` of one.
    pairs: pd.DataFrame = field(repr=False)

    @property
    def mean(self) -> pd.Series:
        """Over the blocks that the model was not trained on; NaN if there are none."""
        return self.blocks.loc[~self.blocks.trained_on, list(METRICS)].mean()

    def merges(self, count: int = 10) -> pd.DataFrame:
        """The `pairs` of the found events with the most posts outside their commonest label."""
        return _worst(self.pairs.dropna(subset="event"), "event", count)

    def splits(self, count: int = 10) -> pd.DataFrame:
        """The `pairs` of the labels with the most posts outside their largest found event."""
        return _worst(self.pairs, "label", count)


def _worst(pairs: pd.DataFrame, whole: str, count: int) -> pd.DataFrame:
    largest = pairs.posts.where(pairs.event.notna(), 0).groupby(pairs[whole]).transform("max")
    pairs = pairs.assign(misplaced=pairs.groupby(whole).posts.transform("sum") - largest)
    pairs = pairs[pairs.misplaced > 0].sort_values(["misplaced", whole, "posts"], ascending=False)
    return pairs[pairs[whole].isin(pairs[whole].unique()[:count])].reset_index(drop=True)


def evaluate(found: pd.DataFrame | Location, labels: pd.DataFrame | Location, *, seed: int = 0) -> Evaluation:
    """Compare `found` with `labels`, by id, over the posts that are labelled with an event.

    A post with a null event is a cluster of one. A table with an `embedding` column and no `event` is
    clustered by k-means with each block's true number of events, which no user knows: an oracle.
    """
    table, trained = _found(found)
    truth = _labels(labels)
    truth = truth[truth.notna() & (truth != NO_EVENT)]
    table = table.assign(truth=table.id.map(truth)).dropna(subset="truth")
    if table.empty:
        raise InputError(
            "No id has both a prediction and an event label. Check that the files share their ids."
        )
    oracle, rows = "event" not in table, {}
    for key, part in table.groupby("block"):
        clusters = true_k_clusters(vectors_of(part.embedding), part.truth, seed) if oracle else part.event
        scores = agreement(part.truth, clusters)
        rows[key] = {"posts": len(part), **scores, "trained_on": str(key) in map(str, trained)}
    blocks = (
        pd.DataFrame.from_dict(rows, orient="index").loc[sorted(rows, key=key_order)].rename_axis("block")
    )
    scored = table.reindex(columns=["event", "truth", "id"]).rename(columns={"truth": "label"})
    pairs = scored.iloc[: 0 if oracle else None].groupby(["event", "label"], dropna=False).id
    pairs = pairs.agg(posts="size", id="first").reset_index()
    return Evaluation(blocks, oracle, len(truth) - table.id.nunique(), pairs)


def _found(found: pd.DataFrame | Location) -> tuple[pd.DataFrame, list[Any]]:
    if not isinstance(found, pd.DataFrame):
        path = Path(found).resolve()
        # A run's own table must not be a way around the marks.
        for folder in (path, path.parent):
            if kind_of(folder) == "run" and path in (folder, folder / "assignments.parquet"):
                run = Run(folder)
                return run.assignments(), run.trained_blocks
    table, name = _table(found, "the predictions")
    if "id" not in table or not {"event", "embedding"} & set(table.columns):
        raise InputError(f"There must be an `id` column, and an `event` or `embedding` column, in {name}.")
    table = table.assign(id=as_strings(table.id, source=name))
    table["block"] = as_blocks(table.block, source=name) if "block" in table else 0
    if "event" in table:  # Assignments that are aligned to an input repeat the rows that it repeats.
        table["event"] = as_strings(table.event, source=name).replace(NO_EVENT, None)
        table = table.drop_duplicates(["block", "id", "event"])
    if table.duplicated(["block", "id"]).any():
        raise InputError(
            f"The id {table.id[table.duplicated(['block', 'id'])].iloc[0]!r} has two rows in {name}."
        )
    trained = (
        found.attrs.get(TRAINED_BLOCKS) if isinstance(found, pd.DataFrame) else trained_blocks_of(Path(found))
    )
    return table, trained or []


def _labels(labels: pd.DataFrame | Location) -> pd.Series:
    """Each id's label. A table of posts without ids gets the ids that detection gave them."""
    is_corpus = not isinstance(labels, pd.DataFrame) and kind_of(Path(labels))
    table, name = (pd.DataFrame(), str(labels)) if is_corpus else _table(labels, "the labels")
    if is_corpus or ("event" in table and "id" not in table):
        source = Source(labels)
        table = source.read(Settings(**source.settings({})), labels=True)
    return labels_by_id(table, name)


def _table(given: pd.DataFrame | Location, name: str) -> tuple[pd.DataFrame, str]:
    if isinstance(given, pd.DataFrame):
        return name_columns(given, name).reset_index(drop=True), name
    return read_table(Path(given)), str(given)


def leave_one_out(
    inputs: Inputs,
    labels: pd.DataFrame | Location | None = None,
    *,
    seed: int = 0,
    config: dict[str, Any] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The second paper's assignment accuracy on labelled posts, for each pair of chronological thirds."""
    source = Source(inputs)
    settings = Settings(**source.settings(given_settings(options)))
    posts = source.read(settings, labels=True)
    source.refuse_empty(posts)
    if labels is not None:
        posts = posts.assign(event=posts.id.map(_labels(labels)))
    posts = extracted(Block.of(0, posts), settings).posts
    chosen = with_values(sampling.SimilarityConfig(), config or {})
    return sampling.leave_one_out(posts, LabelNumbers()(posts.event), chosen, seed)
