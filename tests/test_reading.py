import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import zipfile
from compression import zstd
from datetime import datetime

import openpyxl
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


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name.replace("_dot_", "."), data)
    return content.getvalue()


def long_window(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(data) + packer.flush()


FILES = {
    "RC_2024-01.zst": long_window(JSONL.encode()),
    "packed.csv.bz2": bz2.compress(CSV.encode()),
    "packed.csv.xz": lzma.compress(CSV.encode()),
    "packed.csv.lz4": pa.compress(CSV.encode(), "lz4", asbytes=True),
    "packed.zip": zipped(readme_dot_txt="Hello", posts_dot_csv_dot_gz=gzip.compress(CSV.encode())),
    "wrapped.json": json.dumps({"count": 2, "posts": RECORDS}, indent=1),
    "by_column.json": pd.DataFrame(RECORDS, dtype=object).to_json(),
    "indented.json": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "named.csv": "Tweet\n" + CSV,
    "titled.csv": "Date,6 May\nSource,a search\n\n" + CSV.replace("event", "Label"),
    "plain.csv": CSV,
    "excel.CSV": f'\ufeffsep=;\r\nID;Text;Event;\r\n{BIG};"Café, ""shut""\nnow";3.0;\r\n;;;\r\n;NA;\r\n',
    "typed.csv": f'My export\n\nid, text, event\n{BIG}, "Café, ""shut""\nnow", 3\nid, text, event\n, NA,',
    "tabs.tsv": f'status_id\tcontent\tevent\n{BIG}\t"Café, ""shut""\nnow"\t3\n\tNA\t\n',
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "lines.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "wide.txt": CSV.encode("utf-16"),
    "wide": b"\xfe\xff" + JSONL.encode("utf-16-be"),
    "one_a_line.json": "[\n" + JSONL.replace("}\n", "},\n", 1) + "]\n",
    "script.json": json.dumps(RECORDS, indent=1).replace("}\n]", "},\n]"),
    "python.json": json.dumps([RECORDS[0], RECORDS[1] | {"event": float("nan")}], indent=1),
    "split.json": pd.DataFrame(RECORDS, dtype=object).to_json(orient="split"),
    "by_row.json": pd.DataFrame(RECORDS, dtype=object).to_json(orient="index"),
    "envelope.json": json.dumps({"title": "All that we found", "result": {"found": RECORDS}}),
    "lines.json": JSONL.replace('"text"', '"Text"', 1),
    "array.json": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_posts(save, name):
    assert_the_two_posts(read_posts([save(name, FILES[name])]))


@pytest.mark.parametrize("name", ["plain.csv", "array.json", "packed.jsonl.zst", "packed.zip"])
def test_standard_input(monkeypatch, name):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))

    assert_the_two_posts(read_posts(["-"]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_another_encoding_is_an_option(save, name, encoding):
    path = save(name, (CSV if name == "a.csv" else json.dumps(RECORDS, ensure_ascii=False)).encode(encoding))

    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read_posts([path])
    assert_the_two_posts(read_posts([path], encoding=encoding))


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Collected in May"])
    sheet = book.create_sheet()
    rows = [["Export"], [], ["ID", "Text", "Date"], [7, "Two\nlines", datetime(2024, 2, 1, 9), "a note"]]
    for row in [*rows, [9.06e17, 12], [9.06e17, "b"]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")

    posts = read_posts([tmp_path / "a.xlsx"])

    assert posts.text.tolist() == ["Two\nlines", "12", "b"]
    assert (posts.id[0], posts.created_at[0]) == ("7", pd.Timestamp("2024-02-01 09:00Z"))


def test_a_folder_of_several_kinds(save, tmp_path):
    (tmp_path / "may").mkdir()
    for name, content in {
        "a.csv": "text\na, b\n",
        "may/b.jsonl": '{"text": "c"}',
        "README.md": "Hi",
        ".a.csv": "?",
    }.items():
        save(name, content)

    assert read_posts([tmp_path]).text.tolist() == ["a, b", "c"]


def test_columns_are_printed_and_can_be_chosen(save, caplog):
    table = save("a.csv", "Tweet ID,text,Story\n1,short,long\n")
    nested = save("a.json", '{"id": 2, "text": "b", "by": {"name": "bo"}}')
    caplog.set_level("INFO", "hmg")

    posts = read_posts([table, nested], columns={"text": "story", "author": "by.name"})

    assert (posts.text.tolist(), posts.author[1]) == (["long", "b"], "bo")
    assert "id='Tweet ID', text='Story'" in caplog.text
    assert read_posts([table], columns={"id": ""}).id[0] != "1"
    with pytest.raises(InputError, match="no column 'bdy' for text; found 'Tweet ID'"):
        read_posts([table], columns={"text": "bdy"})
    with pytest.raises(InputError, match="no field 'story'"):
        read_posts([table], columns={"story": "text"})


def test_the_whole_file_settles_the_order_of_dates(save, monkeypatch):
    monkeypatch.setattr("hmg.pipeline.readers.collecting.BATCH_RECORDS", 2)
    text = 'text,date\n"a\nb",2024-02-01\n' + "a,01/02/2024\n" * 4

    assert read_posts([save("a.csv", text + "a,13/02/2024\n")]).created_at.dt.month.eq(2).all()
    assert read_posts([save("a.csv", text)], date_order="day-first").created_at.dt.month.eq(2).all()
    with pytest.raises(InputError, match=r"Line 4 of .*--date-order"):
        read_posts([save("a.csv", text)])


def test_parquet_file_and_folder_of_unlike_parts(tmp_path):
    (tmp_path / "parts").mkdir()
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "posts.parquet")
    pq.write_table(pa.table({"text": ["NA"]}), tmp_path / "parts/0.parquet")
    pq.write_table(pa.Table.from_pylist(RECORDS[:1]), tmp_path / "parts/1.parquet")

    assert_the_two_posts(read_posts([tmp_path / "posts.parquet"]))
    assert_the_two_posts(read_posts([tmp_path / "parts"])[::-1].reset_index(drop=True))


def test_a_row_of_totals_is_no_post(save):
    posts = read_posts([save("a.csv", "id,text,date,likes\n1,a,2024-03-01,2\n2,,2024-03-01,3\nTotal,,,5\n")])

    assert posts.id.tolist() == ["1", "2"]


def test_an_id_over_64_bits_stays_exact(save):
    assert read_posts([save("a.jsonl", f'{{"id": {2**70 + 1}, "text": "a"}}\n')]).id[0] == str(2**70 + 1)


def test_tsv_without_quoting(save):
    path = save("posts.tsv", 'id\ttext\n1\t"No boats" she said\n2\t"open\n3\tshut"\n')

    assert read_posts([path]).text.tolist() == ['"No boats" she said', '"open', 'shut"']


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
    first = save("a.csv", "id,text,block,views\n1,a,1,5\n2,b,1,6\n")
    second = save("b.csv", "id,text,block\n2,b,1\n3,c,late\n")

    posts = read_posts([first, save("empty.csv", ""), second])

    assert posts.id.tolist() == ["1", "2", "3"]
    assert posts.block.tolist() == ["1", "1", "late"]
    assert "views" not in posts


def test_the_same_words_in_two_blocks_are_two_posts(save):
    assert len(read_posts([save(f"{day}.csv", f"text,block\ngood morning,{day}\n") for day in (1, 2)])) == 2


def test_files_must_agree(save):
    first = save("a.csv", "id,text\n1,a\n")

    with pytest.raises(InputError, match=r"block column in .*c\.csv but not in .*a\.csv"):
        read_posts([first, save("c.csv", "id,text,block\n2,b,1\n")])


def test_unwanted_labels_are_never_parsed(save):
    path = save("a.jsonl", '{"text": "a", "event": {"bad": 1}, "event_id": 4}')

    assert read_posts([path], labels=False).event.isna().tolist() == [True]


BAD_FILES = {
    "latin.csv": (CSV.encode("cp1252"), "not UTF-8"),
    "wide.csv": (CSV.encode("utf-16-le"), "not UTF-8"),
    "comma.csv": ("id,text\n2,b, \x1b[2Jc\n", "Line 2 .* 3 cell"),
    "mostly.csv": ("id,text\n1,a\nb\nc\n", "2 of 3 record.*Line 3 .* 1 cell"),
    "times.csv": ("text,date\na,soon\n", "Line 2 .* 'soon' is not a time"),
    "longer.csv": ("text\n" + "a" * 10**6 + "a", "over 1,000,000 characters"),
    "long.csv": ("text\n" + "a" * 200_000, "over 100,000 characters"),
    "bare.txt": ("nothing\n", "no posts"),
    "bare.csv": ("1,2\n3,4\n", "No text column"),
    "damaged.csv.gz": (gzip.compress(CSV.encode())[:-8] + bytes(8), "Cannot read"),
    "words.json": ('["a", "b"]', "not an object"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "middle.json": (
        '[{"text": "a"}, {"text": "a"}, {"text" "b"}, {"text": "c"}, {"text": "d"}]',
        "not valid JSON",
    ),
    "keys.jsonl": ('{"words": "a"}', "No text column.*'words'"),
    "fake.parquet": (CSV, "Cannot read"),
    "fake.xlsx": (zipped(**{"xl/workbook.xml": "<"}), "as a workbook"),
    "posts.npy": (b"\x93NUMPY", "Cannot read"),
    "posts.pkl": (b"\x80\x04.", "pickle"),
    "bomb.zst": (zstd.compress(b"\n" * 2**26), "over 500 times"),
    "onion.gz": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"text")))), "more than 3 times"),
    "entity.xml": ('<!DOCTYPE p [<!ENTITY a "b">]><photos>&a;</photos>', "entities"),
    "deep.xml": ("<a>" * 200, "over 100 deep"),
    "broken.xml": ("<photos><photo></photos>", "not well-formed"),
    "tall.json": ("[1," * 2000, "nested too deeply"),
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
    with pytest.raises(InputError, match="no files of posts"):
        read_table(tmp_path)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.text(' a,;|\t"\r\n\\é\u2028😀'), min_size=1, max_size=4), st.sampled_from(",;|\t"))
def test_written_text_reads_back(tmp_path_factory, texts, delimiter):
    path, content = tmp_path_factory.getbasetemp() / "written.csv", io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    path.write_bytes(content.getvalue().encode())

    assert read_posts([path]).text.tolist() == texts
