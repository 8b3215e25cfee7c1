"""Score hmg, TF-IDF and BERTopic on the real collections, and make their table."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import hmg
from benchmarks.baselines import BERTOPIC, ENCODERS, without_links
from benchmarks.corpora import Places
from benchmarks.default_model import TRAINED_ON, build
from benchmarks.measures import MEASURES, blocks_of, measure
from hmg.arrays.matrices import membership
from hmg.text.pretrained import sentence_vectors

SHIPPED, LEFT_OUT, NO_ENCODER, TF_IDF = "shipped model", "left out", "no encoder", "TF-IDF"
TRAINED = [name for name in MEASURES if name in TRAINED_ON]
AVERAGED = [name for name, kind in MEASURES.items() if kind != "largest"]
NOT_ENGLISH = ("event2018", "weibo", "olympics", "telegram")
CUTS, LINK_COSINE, LINK_BLOCKS = (0.02, 0.035, 0.05, 0.08, 0.12, 0.18), 0.3, 4
UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
TOPIC_SIZES = (3, 5, 10, 20, 40)


def _posts(places: Places, name: str) -> pd.DataFrame:
    return pd.read_parquet(places.data / f"{name}.parquet").drop(columns="event", errors="ignore")


def _row(places: Places, system: str, name: str, found: pd.DataFrame, setting: float = 0) -> pd.DataFrame:
    value = measure(places.data, name, found)
    return pd.DataFrame([{"system": system, "collection": name, "setting": setting, "value": value}])


def _detected(places: Places, system: str, name: str, model: Path | None) -> pd.DataFrame:
    return _row(places, system, name, hmg.detect(_posts(places, name), model=model).assignments)


def suite_shipped(places: Places) -> Iterator[pd.DataFrame]:
    return (_detected(places, SHIPPED, name, None) for name in MEASURES)


def suite_left_out(places: Places, name: str) -> Iterator[pd.DataFrame]:
    build(places.data, model := places.work / "models" / f"without {name}", without=name)
    yield _detected(places, LEFT_OUT, name, model)


def suite_no_encoder(places: Places) -> Iterator[pd.DataFrame]:
    build(places.data, model := places.work / "models" / NO_ENCODER, config={"use_encoder": False})
    return (_detected(places, NO_ENCODER, name, model) for name in MEASURES)


def _words(text: str) -> list[str]:
    """Scripts without spaces are cut into pairs of characters."""
    pairs = re.findall(f"(?=([{UNSPACED}]{{2}}))", text)
    return pairs + re.findall(f"[^\\W{UNSPACED}]{{2,}}", text.lower())


def suite_tf_idf(places: Places, name: str) -> Iterator[pd.DataFrame]:
    """Average linkage in each block. A cluster takes the id of the nearest one of the blocks before."""
    posts = _posts(places, name)
    weigher = TfidfVectorizer(analyzer=_words, sublinear_tf=True, dtype=np.float32)
    rows, blocks = weigher.fit_transform(without_links(posts.text)), blocks_of(posts)
    events, past = np.zeros((len(CUTS), len(posts)), int), [[] for _ in CUTS]
    for block in range(blocks.max() + 1):
        inside = np.flatnonzero(blocks == block)
        cosines = squareform((rows[inside] @ rows[inside].T).toarray(), checks=False)
        tree = hierarchy.linkage((1 - cosines).clip(min=0), "average") if len(cosines) else None
        for cut, found, earlier in zip(CUTS, events, past):
            members = np.zeros(1, int) if tree is None else hierarchy.fcluster(tree, 1 - cut, "distance") - 1
            centroids = normalize(membership(members) @ rows[inside])
            ids, best = found.max() + 1 + np.arange(centroids.shape[0]), LINK_COSINE
            for others, their_ids in earlier[-LINK_BLOCKS:]:
                near = (centroids @ others.T).toarray()
                ids = np.where(near.max(axis=1) > best, their_ids[near.argmax(axis=1)], ids)
                best = np.maximum(best, near.max(axis=1))
            earlier.append((centroids, ids))
            found[inside] = ids[members]
    return (_row(places, TF_IDF, name, posts.assign(event=found), cut) for cut, found in zip(CUTS, events))


def suite_bertopic(places: Places, name: str) -> Iterator[pd.DataFrame]:
    """Fitted to the whole collection. Its UMAP step does not depend on the topic size, and is done once."""
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction

    posts = _posts(places, name)
    texts = without_links(posts.text)
    vectors = sentence_vectors(texts, ENCODERS["French" if name in NOT_ENGLISH else "English"])
    points = BERTopic().umap_model.fit_transform(vectors)
    for size in TOPIC_SIZES:
        model = BERTopic(min_topic_size=size, umap_model=BaseDimensionalityReduction())
        topics = pd.Series(model.fit_transform(texts, points)[0], index=posts.index)
        yield _row(places, BERTOPIC, name, posts.assign(event=topics.where(topics >= 0)), size)


def _tuned(values: pd.DataFrame) -> pd.Series:
    """From (collections, settings): each one's score at the setting that suits the other training corpora."""
    others = {name: [other for other in TRAINED if other != name] for name in values.index}
    return pd.Series(
        {name: values.loc[name, values.loc[rest].mean().idxmax()] for name, rest in others.items()}
    )


def suite_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Cells without scores are empty, and so is the mean of their column."""
    columns = {}
    for system, own in scores.groupby("system"):
        values = own.pivot(index="collection", columns="setting", values="value")
        columns[system] = _tuned(values) if values.shape[1] > 1 else values.iloc[:, 0]
    table = pd.DataFrame(columns, list(MEASURES), [SHIPPED, LEFT_OUT, NO_ENCODER, TF_IDF, BERTOPIC], float)
    table[LEFT_OUT] = table[LEFT_OUT].where(table.index.isin(TRAINED), table[SHIPPED])
    table.loc["mean of all but the last"] = table.loc[AVERAGED].mean(skipna=False)
    cells = table.map("{:.3f}".format, na_action="ignore")
    cells.insert(0, "measure", pd.Series(MEASURES))
    return cells.rename_axis("collection")
