from pandas.testing import assert_frame_equal

from hmg.pipeline.demo_corpus import invented_posts
from hmg.posts import NO_EVENT, clean_posts


def test_the_seed_decides_the_corpus():
    assert_frame_equal(invented_posts(3), invented_posts(3))
    assert not invented_posts(3).text.equals(invented_posts(4).text)


def test_the_posts_are_already_clean():
    posts = invented_posts()

    assert_frame_equal(clean_posts(posts)[list(posts)], posts)
    assert posts.created_at.is_monotonic_increasing
    assert posts.author.nunique() > len(posts) / 2


def test_events_differ_in_size_and_length():
    posts = invented_posts().query("event != @NO_EVENT")
    sizes = posts.event.value_counts()
    days = posts.created_at.dt.day.groupby(posts.event).agg(set)

    assert (len(sizes), sizes.min(), sizes.max()) == (14, 8, 150)
    assert days["ferry-strike"] == {6, 7, 8}
    assert days["missing-hiker"] == {7, 9}
    assert days["warehouse-fire"] == {7, 8}


def test_chatter_is_varied_and_even():
    posts = invented_posts()
    chatter = posts[posts.event == NO_EVENT]

    assert 0.28 < len(chatter) / len(posts) < 0.32
    assert chatter.text.nunique() > 0.98 * len(chatter)
    assert chatter.created_at.dt.day.value_counts().tolist() == [72] * 5
