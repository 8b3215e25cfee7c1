"""Other ways to cluster a block of posts."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from benchmarks.corpora import Places, scored_part
from benchmarks.scores import scores_of
from hmg.text.languages import stop_words
from hmg.text.pretrained import sentence_vectors

LINKAGE, FIRST_STORY = "TF-IDF with linkage", "single-pass first-story detection"
KMEANS, BERTOPIC = "sentence embeddings, true k", "BERTopic"
# BERTopic's own default for each language.
ENCODERS = {
    "English": "sentence-transformers/all-MiniLM-L6-v2",
    "French": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
COSINES = [0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4]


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


def by_words(places: Places, name: str, corpus: str) -> Iterator[pd.DataFrame]:
    """The threshold is the best one on the initial blocks."""
    method = {LINKAGE: linkage, FIRST_STORY: first_story}[name]
    posts, lang = places.posts(corpus).sort_values("created_at"), corpus[:2].lower()
    later = scored_part(posts, corpus)

    def cluster(part: pd.DataFrame, cosines: Sequence[float]) -> list[np.ndarray]:
        earlier = posts.text[posts.block < part.block.iloc[0]]
        return method(without_links(part.text), cosines, lang, without_links(earlier))

    trials = [
        [adjusted_rand_score(part.event, found) for found in cluster(part, COSINES)]
        for _, part in posts.drop(later.index).groupby("block")
    ]
    best = [COSINES[np.mean(trials, axis=0).argmax()]]
    yield _scored(name, corpus, later, lambda part: cluster(part, best)[0])


def by_embeddings(places: Places, corpus: str) -> Iterator[pd.DataFrame]:
    from bertopic import BERTopic

    posts = scored_part(places.posts(corpus), corpus).reset_index(drop=True)
    vectors = sentence_vectors(without_links(posts.text), ENCODERS[corpus])

    def kmeans(part: pd.DataFrame) -> np.ndarray:
        return KMeans(part.event.nunique(), n_init=10, random_state=0).fit_predict(vectors[part.index])

    def topics(part: pd.DataFrame) -> np.ndarray:
        return BERTopic().fit_transform(without_links(part.text), vectors[part.index])[0]

    yield _scored(KMEANS, corpus, posts, kmeans)
    yield _scored(BERTOPIC, corpus, posts, topics)
