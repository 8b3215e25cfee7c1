"""What is read must reach runs, corpora and models."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import story

import hmg
from hmg.blocks import BlockConfig, split_blocks
from hmg.errors import InputError
from hmg.pipeline.sources import Source
from hmg.pipeline.storage.settings import Settings
from hmg.posts import clean_posts
from hmg.text.extraction import extracted

WORDS = "ferry strike harbour crews Vellmouth sailings"


def day(number, count=3):
    return story(WORDS, count, f"2024-05-{number:02}", name=f"d{number}")


def test_a_long_first_block_ignores_an_absurd_date():
    stray = day(1, 1).assign(id="stray", created_at=pd.Timestamp("1970-01-01", tz="UTC"))
    posts = clean_posts(pd.concat([stray, *(day(number, 30) for number in (2, 5, 8, 9, 11))]))

    sizes = {block.key: len(block.posts) for block in split_blocks(posts, BlockConfig(first_block="7d"))}

    assert sizes == {"1970-01-01": 1, "2024-05-02": 90, "2024-05-09": 30, "2024-05-11": 30}
    with pytest.raises(InputError, match="whole number of blocks"):
        BlockConfig(first_block="36h")


def test_the_first_block_and_links_hold_across_appends(tmp_path):
    hmg.detect(day(2).assign(platform_links="https://example.org/a"), tmp_path, first_block="7d")
    result = hmg.detect(pd.concat([day(8), day(9)]), tmp_path)

    assert result.run.assignments().block.value_counts().to_dict() == {"2024-05-02": 6, "2024-05-09": 3}
    assert pd.read_parquet(tmp_path / "posts.parquet").platform_links.map(len).sum() == 3


def test_each_row_of_a_frame_finds_its_post(tmp_path):
    frame = pd.concat([day(2), day(2)[:1], day(3).assign(id=None), day(4, 1).assign(created_at=pd.NaT)])
    frame = frame.set_axis(list("aabcdefg"))
    before = frame.copy()

    for _ in range(2):  # The second time, every post is in the run already.
        result = hmg.detect(frame, tmp_path)

        assert result.rows.index.equals(frame.index)
        assert result.rows.block.tolist() == ["2024-05-02"] * 4 + ["2024-05-03"] * 4
        assert len(result.rows.merge(result.run.assignments(), on=["id", "block"])) == len(frame)
    pd.testing.assert_frame_equal(frame, before)


def test_a_labels_file_and_rejects_reach_a_corpus(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("id,text,event\n1,a,x\n2,b,x\nbroken\n")
    (tmp_path / "in/labels.tsv").write_text("cluster\tdocument_id\n7\t2\n")

    corpus = hmg.preprocess(tmp_path / "in", tmp_path / "corpus", labels=tmp_path / "in/labels.tsv")

    assert next(corpus.blocks()).posts.event.fillna("").tolist() == ["", "7"]
    assert "in/a.csv,4," in next((tmp_path / "corpus").glob("rejected-*.csv")).read_text()


def test_a_corpus_serves_both_kinds_of_terms(tmp_path):
    hmg.preprocess(day(2).assign(corpus_words="own"), tmp_path)

    for terms, expected in (("distributed", True), ("extracted", False)):
        settings = Settings(terms=terms)
        [block] = split_blocks(Source(tmp_path).read(settings, labels=True), settings)
        assert (extracted(block, settings).posts.words[0] == ["own"]) is expected


TEXTS = ["Ferry crews walk out", None, "."]
TABLE = {"id": [2**62 + 1, None], "body": TEXTS[::2], "by": [{"name": "ana"}, {"name": "bo"}]}


@pytest.mark.parametrize("kind", [list, iter, pd.Series, np.array, pa.array])
def test_texts_in_memory(kind):
    source = Source(kind(TEXTS))

    posts = source.read(Settings(), labels=False)

    assert posts.text.tolist() == ["Ferry crews walk out", "", "."] and source.rows.id.equals(posts.id)


@pytest.mark.parametrize("kind", ["records", "arrow", "polars"])
def test_records_and_tables_in_memory(kind):
    table = pa.table(TABLE)
    given = pytest.importorskip("polars").from_arrow(table) if kind == "polars" else table

    posts = Source(table.to_pylist() if kind == "records" else given).read(Settings(), labels=False)

    assert (posts.id[0], posts.text[1], posts.author.tolist()) == (str(2**62 + 1), ".", ["ana", "bo"])


def test_a_list_of_names_is_still_a_list_of_files():
    with pytest.raises(InputError, match=r"no file mondy\.csv"):
        hmg.detect(["mondy.csv"])
    with pytest.raises(InputError, match="not int"):
        hmg.detect(7)


def test_a_series_of_texts_keeps_its_index():
    texts = day(2).text.set_axis(list("abc"))

    assert hmg.detect(texts).assignments.index.tolist() == list("abc")


def test_further_columns_can_be_kept(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "entities": ["Quay"], "other": 1}')

    posts = Source(tmp_path / "a.jsonl", keep=["entities", "absent"]).read(Settings(), labels=False)

    assert posts.entities.tolist() == [["Quay"]] and "other" not in posts
