import csv
import gzip
import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from hmg.errors import InputError
from hmg.pipeline.reading import read_posts, read_table
from hmg.posts import clean_posts

BIG = 906000000000000001
RECORDS = [{"id": BIG, "text": 'Café, "shut"\nnow', "event": 3}, {"id": None, "text": "NA", "event": None}]
CSV = f'id,text,event\n{BIG},"Café, ""shut""\nnow",3\n,NA,\n'
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def assert_the_two_posts(posts):
    assert posts.id[0] == str(BIG)
    assert posts.text.tolist() == ['Café, "shut"\nnow', "NA"]
    assert_frame_equal(posts, clean_posts(pd.DataFrame(RECORDS, dtype=object)))


FILES = {
    "plain.csv": CSV,
    "excel.CSV": f'\ufeffsep=;\r\nID;Text;Event;\r\n{BIG};"Café, ""shut""\nnow";3.0;\r\n;;;\r\n;NA;\r\n',
    "typed.csv": f'My export\n\nid, text, event\n{BIG}, "Café, ""shut""\nnow", 3\nid, text, event\n, NA,',
    "tabs.tsv": f'tweet_id\tcontent\tevent\n{BIG}\t"Café, ""shut""\nnow"\t3\n\tNA\t\n',
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "lines.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "lines.json": JSONL.replace('"text"', '"Text"', 1),
    "array.json": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_posts(save, name):
    assert_the_two_posts(read_posts([save(name, FILES[name])]))


def test_parquet_file_and_folder_of_unlike_parts(tmp_path):
    (tmp_path / "parts").mkdir()
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "posts.parquet")
    pq.write_table(pa.table({"text": ["NA"]}), tmp_path / "parts/0.parquet")
    pq.write_table(pa.Table.from_pylist(RECORDS[:1]), tmp_path / "parts/1.parquet")

    assert_the_two_posts(read_posts([tmp_path / "posts.parquet"]))
    assert_the_two_posts(read_posts([tmp_path / "parts"])[::-1].reset_index(drop=True))


def test_tsv_without_quoting(save):
    path = save("posts.tsv", 'id\ttext\n1\t"No boats" she said\n2\t"open\n')

    assert read_posts([path]).text.tolist() == ['"No boats" she said', '"open']


def test_a_label_file_needs_no_text(save):
    assert read_table(save("labels.csv", " ID ,Event\n7,x\n")).to_dict("list") == {
        "id": ["7"],
        "event": ["x"],
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", ""), ("a.csv", "id,text\n"), ("a.csv", "\n"), ("a.json", "[]"), ("a.parquet", "")],
)
def test_empty_files_have_no_posts(save, name, content):
    assert_frame_equal(read_posts([save(name, content)]), clean_posts(pd.DataFrame()))


def test_files_are_joined_without_repeats(save):
    first = save("a.csv", "id,text,block,likes\n1,a,1,5\n2,b,1,6\n")
    second = save("b.csv", "id,text,block\n2,b,1\n3,c,late\n")

    posts = read_posts([first, save("empty.csv", ""), second])

    assert posts.id.tolist() == ["1", "2", "3"]
    assert posts.block.tolist() == ["1", "1", "late"]
    assert "likes" not in posts


def test_the_same_words_in_two_blocks_are_two_posts(save):
    assert len(read_posts([save(f"{day}.csv", f"text,block\ngood morning,{day}\n") for day in (1, 2)])) == 2


def test_files_must_agree(save):
    first = save("a.csv", "id,text\n1,a\n")

    with pytest.raises(InputError, match=r"different texts in .*a\.csv and .*b\.csv"):
        read_posts([first, save("b.csv", "id,text\n1,b\n")])
    with pytest.raises(InputError, match=r"block column in .*c\.csv but not in .*a\.csv"):
        read_posts([first, save("c.csv", "id,text,block\n2,b,1\n")])


def test_unwanted_labels_are_never_parsed(save):
    path = save("a.jsonl", '{"text": "a", "event": {"bad": 1}, "event_id": 4}')

    assert read_posts([path], labels=False).event.isna().tolist() == [True]


BAD_FILES = {
    "latin.csv": (CSV.encode("cp1252"), "not UTF-8"),
    "wide.csv": (CSV.encode("utf-16"), "not UTF-8"),
    "comma.csv": ("id,text\n1,a\n2,b, \x1b[2Jc\n", "Line 3 .* 3 cell"),
    "short.csv": ("id,text\n1,a\nb\n", "Line 3 .* 1 cell"),
    "quote.csv": ('id,text\n1,"a\n2,b\n', "Line 2 .* unclosed quote"),
    "long.csv": ("text\n" + "a" * 200_000, "over 100,000 characters"),
    "bare.txt": ("just one post\n", "no header"),
    "bare.csv": ("one post\nanother\n", "No text column"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "Cannot read"),
    "cut.jsonl": (JSONL[:-9], "Line 2 .* not a post in JSON"),
    "words.json": ('["a", "b"]', "expected an object"),
    "deep.json": ("[" * 100_000, "not a post in JSON"),
    "page.jsonl": ('{"data": [{"id": "1", "text": "a"}]}', "No text column.*'data'"),
    "tweet.json": ('{"text": "a", "user": {"screen_name": "ana"}}', "author .* nested"),
    "fake.parquet": (CSV, "Cannot read"),
    "posts.npy": (b"\x93NUMPY", "Cannot tell how to read"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_get_one_clear_error(save, name):
    content, message = BAD_FILES[name]

    with pytest.raises(InputError, match=message) as error:
        read_posts([save(name, content)])

    assert name in str(error.value) and str(error.value).isprintable()


def test_missing_file_and_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no Parquet files"):
        read_table(tmp_path)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.text(' a,;|\t"\r\n\\é\u2028😀'), min_size=1, max_size=4), st.sampled_from(",;|\t"))
def test_written_text_reads_back(tmp_path_factory, texts, delimiter):
    path, content = tmp_path_factory.getbasetemp() / "written.csv", io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    path.write_bytes(content.getvalue().encode())

    assert read_posts([path]).text.tolist() == texts
