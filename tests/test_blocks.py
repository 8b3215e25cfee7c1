import pandas as pd
import pytest

from hmg.blocks import BlockConfig, split_blocks
from hmg.errors import InputError
from hmg.posts import clean_posts


def keys(config=None, **columns):
    posts = clean_posts(pd.DataFrame(columns).assign(text="hello", id=lambda table: table.index))
    return {block.key: block.posts.id.tolist() for block in split_blocks(posts, BlockConfig(**config or {}))}


def test_blocks_are_calendar_days_in_the_given_zone_across_a_clock_change():
    times = ["2024-03-31T22:30Z", "2024-03-30T23:30Z", "2024-03-31T21:30Z"]

    assert keys(created_at=times) == {"2024-03-30": ["1"], "2024-03-31": ["2", "0"]}
    assert keys({"timezone": "Europe/Paris"}, created_at=times) == {
        "2024-03-31": ["1", "2"],
        "2024-04-01": ["0"],
    }


@pytest.mark.parametrize(
    ("length", "key"), [("6h", "2024-05-08T12:00"), ("30min", "2024-05-08T13:30"), ("1w", "2024-05-06")]
)
def test_a_key_is_the_start_of_its_block(length, key):
    assert list(keys({"block": length}, created_at=["2024-05-08T13:45Z"])) == [key]


def test_a_block_column_is_used_as_it_is_and_sorted_by_value():
    assert list(keys(block=[10, 2, -1])) == [-1, 2, 10]
    assert list(keys(block=["day10", "day2"])) == ["day2", "day10"]


def test_posts_without_a_time_join_the_newest_block_or_form_the_only_one():
    assert keys(created_at=["2024-05-09", None, "2024-05-08"]) == {
        "2024-05-08": ["2"],
        "2024-05-09": ["0", "1"],
    }
    assert keys(author=["a", "b"]) == {0: ["0", "1"]}


@pytest.mark.parametrize("length", ["0h", "6", "day", "-1d", "1.5h"])
def test_an_unreadable_length_is_refused(length):
    with pytest.raises(InputError, match="like 30min, 6h"):
        BlockConfig(block=length)
