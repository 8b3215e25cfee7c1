"""What is read must reach runs, corpora and models."""

import pandas as pd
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
    assert "broken" in next((tmp_path / "corpus").glob("rejected-*.csv")).read_text()


def test_a_corpus_serves_both_kinds_of_terms(tmp_path):
    hmg.preprocess(day(2).assign(corpus_words="own"), tmp_path)

    for terms, expected in (("distributed", True), ("extracted", False)):
        settings = Settings(terms=terms)
        [block] = split_blocks(Source(tmp_path).read(settings, labels=True), settings)
        assert (extracted(block, settings).posts.words[0] == ["own"]) is expected
