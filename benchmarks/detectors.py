"""Train hmg's own detectors along a corpus, and try the shipped model on altered corpora."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

import hmg
from benchmarks.baselines import ENCODERS
from benchmarks.corpora import INITIAL_BLOCKS, Places, scored_part
from benchmarks.default_model import build
from benchmarks.scores import MEAN, scores_of
from benchmarks.synthetic import synthetic_posts
from hmg.backend import DGLGraph
from hmg.models.paper_encoder import RelationGAT, relation_graph
from hmg.models.trainer import seeded
from hmg.relations import COMBINED


class CombinedGAT(RelationGAT):
    """The paper's GAT on the combined relation alone, with no cross-layer attention."""

    def forward(self, graph: DGLGraph) -> Tensor:
        return super().forward(relation_graph(graph, COMBINED), graph.ndata["feat"])


@dataclass(frozen=True)
class System:
    preset: str = "default"
    config: dict[str, Any] = field(default_factory=dict)
    window: int | None = None
    attention: bool = True
    vectors: str | None = None  # "spacy_model", which is for English only, or "text_encoder".
    true_k: bool = False
    last_block: int = 99


def _paper(
    *, window: int | None = None, attention: bool = True, vectors: str | None = "spacy_model", **trainer: Any
) -> System:
    return System("paper", {"trainer": trainer}, window, attention, vectors, true_k=True)


def _short(**options: Any) -> System:
    return replace(_paper(**options), last_block=11)


TRIPLET_ONLY = {"affinity_weight": 0.0, "alignment_weight": 0.0}
NO_SPACY = "paper without the spaCy model"
WITH_ENCODER = "paper with a text encoder"
UNTRAINED = "paper with its encoder untrained"
KPGNN = "triplet-only GAT (KPGNN's design)"
PAPER_ABLATIONS = {
    "the preset": _short(),
    "no affinity": _short(affinity_weight=0.0),
    "no alignment": _short(alignment_weight=0.0),
    "no attention": _short(attention=False),
    "window 6": _short(window=6),
    **{f"sigma {sigma}": _short(sigma=sigma) for sigma in (0.1, 10)},
    "batch 250": _short(batch_posts=250),
}
SYSTEMS = {
    "default": System(true_k=True),
    "paper": _paper(),
    NO_SPACY: _paper(vectors=None),
    WITH_ENCODER: _paper(vectors="text_encoder"),
    UNTRAINED: _paper(epochs=1, learning_rate=0.0),
    "similarity": System("similarity"),
    KPGNN: _paper(attention=False, **TRIPLET_ONLY),
    **PAPER_ABLATIONS,
}
MET_UNSEEN = {"English": ["French", "headlines"], "French": ["English"], "chatter": ["French", "headlines"]}


def training(places: Places, name: str, corpus: str, seed: int) -> Iterator[pd.DataFrame]:
    system, labelled = SYSTEMS[name], scored_part(places.posts(corpus), corpus)
    labelled = labelled[labelled.block <= system.last_block]
    source = source_of(places, name, corpus)
    folder = places.work / "trainings" / f"{name}, {corpus}, {seed}"
    predictions, embeddings = folder / "predictions.parquet", folder / "embeddings.parquet"
    folder.mkdir(parents=True, exist_ok=True)
    with seeded(seed):
        encoder = None if system.attention else CombinedGAT(features=302)
    hmg.train(
        source,
        folder / "model",
        preset=system.preset,
        config=system.config,
        encoder=encoder,
        initial_blocks=INITIAL_BLOCKS[corpus],
        window=system.window,
        predictions=predictions,
        embeddings=embeddings if system.true_k and corpus != "chatter" else None,
        seed=seed,
    )
    keys = {"system": name, "corpus": corpus, "seed": seed}
    yield scores_of(labelled, pd.read_parquet(predictions)).assign(**keys)
    if embeddings.exists():
        oracle = hmg.evaluate(embeddings, labelled, seed=seed)
        table = pd.concat([oracle.blocks[oracle.mean.index], oracle.mean.to_frame(MEAN).T])
        yield table.reset_index(names="block").assign(**keys | {"system": f"{name}, true k"})
    for other in MET_UNSEEN[corpus] if name == "default" else []:
        found = hmg.detect(places.file(other), model=folder / "model").assignments
        table = scores_of(scored_part(places.posts(other), other), found)
        yield table.assign(system=f"trained on {corpus}", corpus=other, seed=seed)


def source_of(places: Places, name: str, corpus: str) -> Path:
    """The corpus's file, or a folder that holds it with the pretrained vectors that the system needs."""
    option, last_block = SYSTEMS[name].vectors, SYSTEMS[name].last_block
    if option is None or (option == "spacy_model" and corpus != "English"):
        return places.file(corpus)
    folder = places.work / f"{corpus} with {option} to block {last_block}"
    if not (folder / "manifest.json").exists():
        model = places.spacy_model if option == "spacy_model" else ENCODERS[corpus]
        hmg.preprocess(places.posts(corpus).query("block <= @last_block"), folder, **{option: model})
    return folder


def unseen_chatter(places: Places) -> Iterator[pd.DataFrame]:
    """Every other day of the chatter corpus, by a model like the shipped one that has not seen those days."""
    posts, found = places.posts("chatter"), []
    for half in (0, 1):
        days = [day for day in posts.block.unique().tolist() if day % 2 == half]
        build(places.data, model := places.work / "models" / f"without days {days}", unseen_days=days)
        assignments = hmg.detect(posts, model=model).assignments
        found.append(assignments[assignments.block.isin(days)])
    table = scores_of(posts, pd.concat(found))
    yield table.assign(system="all four days, each by a model that did not see it", corpus="chatter", seed=0)


def shipped(places: Places) -> Iterator[pd.DataFrame]:
    """The shipped model on each corpus as it is, and in forms that should make no difference."""

    def scored(form: str, corpus: str, labelled: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
        return scores_of(scored_part(labelled, corpus), found).assign(system=form, corpus=corpus, seed=0)

    for corpus in INITIAL_BLOCKS:
        posts = places.posts(corpus)
        yield scored("as it is", corpus, posts, hmg.detect(posts).assignments)
        if corpus not in ("English", "chatter"):
            continue
        marked = posts.assign(text=posts.text + " #Zorbix Quenthia @vornadesk")
        yield scored(
            "one hashtag, name and mention on every post", corpus, posts, hmg.detect(marked).assignments
        )
        with tempfile.TemporaryDirectory() as run:
            for _, day in posts.sort_values("created_at").groupby("block"):
                for rows in np.array_split(np.arange(len(day)), 4):
                    hmg.detect(day.iloc[rows], run)
            yield scored("each day appended in four parts", corpus, posts, hmg.Run(run).assignments())

    chatter = places.posts("chatter")
    alone = pd.concat(hmg.detect(day).assignments for _, day in chatter.groupby("block"))
    alone["event"] = alone.event + " " + alone.block.astype("str")
    yield scored("each day alone, with no history", "chatter", chatter, alone)
    clock = chatter.created_at - chatter.created_at.dt.floor("D")
    folded = chatter.assign(block=0, created_at=chatter.created_at.min().floor("D") + clock)
    table = scores_of(folded, hmg.detect(folded).assignments)
    yield table.assign(system="all four days moved onto one", corpus="chatter", seed=0)

    # French is moved onto the English days, block for block.
    french = places.posts("French")
    english = places.posts("English").query("block <= @french.block.max()")
    shift = english.created_at.min().floor("D") - french.created_at.min().floor("h")
    moved = french.assign(created_at=french.created_at + shift)
    mixed = hmg.detect(pd.concat([english, moved], ignore_index=True)).assignments
    yield scored("blocks 2 to 11 alone", "English", english, hmg.detect(english).assignments)
    yield scored("interleaved with French", "English", english, mixed)
    yield scored("interleaved with English", "French", french, mixed)

    stream = synthetic_posts(5000, days=5, seed=1)
    stream["block"] = stream.created_at.dt.day
    table = scores_of(stream, hmg.detect(stream).assignments)
    yield table.assign(system="five days of 5,000 posts", corpus="synthetic", seed=0)
