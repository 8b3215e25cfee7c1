import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import settings

import hmg
from hmg.pipeline.demo_corpus import invented_posts
from hmg.terms import hash_strings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=30)
settings.load_profile("seeded")

# Short trainings, for tests that are about the schedule and not about accuracy.
QUICK = {
    "default": {"variants": 1, "trainer": {"epochs": 2}},
    "paper": {"trainer": {"epochs": 2}},
    "similarity": {"examples": 50},
}


@pytest.fixture(scope="session")
def posts():
    """Five days of invented posts, with labels. Tests must not change it."""
    table = invented_posts()
    return table.assign(created_at=pd.to_datetime(table.created_at, utc=True))


@pytest.fixture(scope="session")
def days(posts):
    return [day for _, day in posts.groupby(posts.created_at.dt.date)]


@pytest.fixture(scope="session")
def detected(posts):
    return hmg.detect(posts)


@pytest.fixture(scope="session")
def own_model(posts, tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "model"
    hmg.train(posts[posts.created_at < "2024-05-08"], path, config=QUICK["default"])
    return path


def story(words, count, start, *, hours=1.0, name="s", seed=0):
    """`count` posts by as many accounts, each with most of `words` and a word of its own."""
    rng, pool = np.random.default_rng(seed), words.split()
    texts = [" ".join([*rng.permutation(pool)[: len(pool) - 2], f"{name}{at}x"]) for at in range(count)]
    ids = [f"{name}-{at}" for at in range(count)]
    times = pd.Timestamp(start, tz="UTC") + pd.to_timedelta(np.linspace(0, hours * 3600, count).round(), "s")
    return pd.DataFrame({"id": ids, "text": texts, "created_at": times, "author": ids, "event": name})


def themes(date):
    """Each label spans three themes that share only a name."""
    return pd.concat(
        story(
            f"Q{name}{date}z " + " ".join(f"{theme}{name}{date}{word}" for word in "abcdefg"),
            25,
            f"2024-05-{date}T{8 + 3 * at:02}:00",
            name=f"{date}{name}{theme}",
        ).assign(event=f"{date}{name}")
        for name in ("k", "m", "p", "t")
        for at, theme in enumerate(("wo", "xi", "yu"))
    )


def events_by_id(result):
    return result.assignments.set_index("id").event.sort_index()


def read_run(path):
    """A run's tables as pandas reads them."""
    return pd.read_parquet(path / "assignments.parquet"), pd.read_parquet(path / "events.parquet")


def assert_same_run(left, right):
    for name in ("assignments.parquet", "events.parquet", "developments.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(left / name), pd.read_parquet(right / name))


def assert_sound(path):
    """The tables of events and developments agree with the assignments and posts that pandas reads."""
    assigned, posts = pd.read_parquet(path / "assignments.parquet"), pd.read_parquet(path / "posts.parquet")
    assert assigned.id.tolist() == posts.id.tolist()
    assert (assigned.score.isna() == assigned.event.isna()).all()
    inside = assigned.dropna(subset="development")
    assert [name.partition(".")[0] for name in inside.development] == inside.event.tolist()
    for level in ("event", "development"):
        table, groups = (
            pd.read_parquet(path / f"{level}s.parquet").set_index(level),
            posts.groupby(assigned[level]),
        )
        table = table[table.posts > 0]
        assert table.posts.to_dict() == groups.size().to_dict()
        assert table.authors.to_dict() == groups.author.nunique().to_dict()
        assert table.end.dropna().to_dict() == groups.created_at.max().dropna().to_dict()
        assert table["name"].notna().all()


def files_with(path, word):
    """The files of a run that hold `word`, spelled out or as the hash of a term."""
    hashed, found = hash_strings(pa.array([word.lower()])).tobytes(), []
    for file in sorted(each for each in path.rglob("*") if each.is_file()):
        content = (
            repr(pq.read_table(file).to_pylist()).encode() if file.suffix == ".parquet" else file.read_bytes()
        )
        found += [file.relative_to(path).parts[0]] * (
            word.lower().encode() in content.lower() or hashed in content
        )
    return set(found)


FLOOD = "Marrowby flood river banks burst levee rescue boats"
FIRE = "Oxhollow warehouse blaze smoke firefighters chemicals evacuation sirens"
VOTE = "Pellam council budget vote mayor libraries closure protest"


@pytest.fixture(scope="session")
def news():
    """Three stories of 12, 10 and 8 posts a day, for three days, with ids such as flood6-0."""
    return [
        pd.concat(
            [
                story(words, count, f"2024-05-0{day}T{10 + count % 3}:00", name=f"{name}{day}", seed=day)
                for words, count, name in ((FLOOD, 12, "flood"), (FIRE, 10, "fire"), (VOTE, 8, "vote"))
            ],
            ignore_index=True,
        )
        for day in (6, 7, 8)
    ]


@pytest.fixture(scope="session")
def stored_news(news, tmp_path_factory):
    return hmg.detect(pd.concat(news[:2]), tmp_path_factory.mktemp("news")).run.path


@pytest.fixture
def news_run(stored_news, tmp_path):
    """A run of the first two days of `news`, to change."""
    return shutil.copytree(stored_news, tmp_path / "run")


def events_in(path):
    """By post, its event, or "" for none."""
    return hmg.Run(path).assignments().set_index("id").event.fillna("").sort_index()
