import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import hmg
from hmg.pipeline.demo_corpus import invented_posts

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
