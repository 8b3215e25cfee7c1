"""Other ways to cluster a block of posts."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.corpora import Places, scored_part
from benchmarks.scores import scores_of
from hmg.pipeline.evaluation import agreement, true_k_clusters
from hmg.text.languages import stop_words
from hmg.text.pretrained import sentence_vectors

LINKAGE, FIRST_STORY = "TF-IDF with linkage", "single-pass first-story detection"
KMEANS, BERTOPIC = "sentence embeddings, true k", "BERTopic"
# BERTopic's own default for each language.
ENCODERS = {
    "English": "sentence-transformers/all-MiniLM-L6-v2",
    "French": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
COSINES = np.geomspace(0.001, 0.7, 30).tolist()


def without_links(texts: pd.Series) -> list[str]:
    return texts.str.replace(r"https?://\S+", " ", regex=True).tolist()


def _cosines(texts: Sequence[str], lang: str, earlier: Sequence[str]) -> np.ndarray:
    def words(text: str) -> list[str]:
        return [word for word in re.findall(r"\w\w+", text.lower()) if word not in stop_words(lang)]

    weigher = TfidfVectorizer(analyzer=words, sublinear_tf=True, dtype=np.float32)
    rows = weigher.fit_transform([*earlier, *texts])[len(earlier) :]
    return (rows @ rows.T).toarray()


def linkage(
    texts: Sequence[str], cosines: Sequence[float], lang: str, earlier: Sequence[str] = ()
) -> list[np.ndarray]:
    """Average linkage, cut at each of `cosines`."""
    tree = hierarchy.linkage(
        (1 - squareform(_cosines(texts, lang, earlier), checks=False)).clip(min=0), "average"
    )
    return [hierarchy.fcluster(tree, 1 - cosine, "distance") for cosine in cosines]


def first_story(
    texts: Sequence[str], cosines: Sequence[float], lang: str, earlier: Sequence[str]
) -> list[np.ndarray]:
    """A post joins the story of its nearest earlier post, or opens one if that is not near enough."""
    before = np.tril(_cosines(texts, lang, earlier), -1)
    nearest, nearness, results = before.argmax(axis=1), before.max(axis=1), []
    for cosine in cosines:
        stories = np.arange(len(texts))
        for post in np.flatnonzero(nearness > cosine):
            stories[post] = stories[nearest[post]]
        results.append(stories)
    return results


def _scored(name: str, corpus: str, posts: pd.DataFrame, cluster: Callable[..., np.ndarray]) -> pd.DataFrame:
    """`cluster` numbers the posts of one block, with -1 for none."""
    parts = []
    for block, part in posts.groupby("block"):
        numbers = pd.Series(cluster(part), index=part.index)
        parts.append(part.assign(event=(f"{block} " + numbers.astype("str")).where(numbers >= 0)))
    return scores_of(posts, pd.concat(parts)).assign(system=name, corpus=corpus, seed=0)


def tuned_on_the_past(
    labels: Sequence[pd.Series], trials: Sequence[Sequence[np.ndarray]]
) -> list[np.ndarray]:
    """Of each block's `trials`, that of the setting with the best mean ARI on all the blocks before it."""
    totals, chosen = np.zeros(len(trials[0])), []
    for truth, results in zip(labels, trials):
        chosen.append(results[totals.argmax()])
        totals += [agreement(truth, found, ["ari"])["ari"] for found in results]
    return chosen


def by_words(places: Places, name: str, corpus: str) -> Iterator[pd.DataFrame]:
    """The threshold learns from every earlier block's labels, as hmg does."""
    method = {LINKAGE: linkage, FIRST_STORY: first_story}[name]
    posts, lang = places.posts(corpus).sort_values("created_at"), corpus[:2].lower()
    blocks = dict(list(posts.groupby("block")))
    trials = [
        method(without_links(part.text), COSINES, lang, without_links(posts.text[posts.block < block]))
        for block, part in blocks.items()
    ]
    found = dict(zip(blocks, tuned_on_the_past([part.event for part in blocks.values()], trials)))
    yield _scored(name, corpus, scored_part(posts, corpus), lambda part: found[part.block.iloc[0]])


def by_embeddings(places: Places, corpus: str) -> Iterator[pd.DataFrame]:
    from bertopic import BERTopic

    posts = scored_part(places.posts(corpus), corpus).reset_index(drop=True)
    vectors = sentence_vectors(without_links(posts.text), ENCODERS[corpus])

    def kmeans(part: pd.DataFrame) -> np.ndarray:
        return true_k_clusters(vectors[part.index], part.event, 0)

    def topics(part: pd.DataFrame) -> np.ndarray:
        return BERTopic().fit_transform(without_links(part.text), vectors[part.index])[0]

    yield _scored(KMEANS, corpus, posts, kmeans)
    yield _scored(BERTOPIC, corpus, posts, topics)
