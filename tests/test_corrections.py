import shutil

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import QUICK, themes

import hmg
from hmg.cli import main
from hmg.errors import HmgError
from hmg.pipeline import training


@pytest.fixture(scope="module")
def table(days):
    table = pd.concat(days[:2], ignore_index=True)
    long_ids = (table.index + 10**18).astype("str")
    return table.assign(id=long_ids, text=table.text.mask(table.index % 9 == 0, "=1+1; café\n" + table.text))


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    return hmg.detect(table, tmp_path_factory.mktemp("corrections") / "my rün").run


@pytest.fixture
def sheet(run, tmp_path):
    hmg.export_block(run, tmp_path / "block.csv", block="2024-05-06")
    return pd.read_csv(tmp_path / "block.csv", dtype=str, keep_default_na=False)


@pytest.fixture
def posts_for(monkeypatch, tmp_path):
    """The posts that `hmg.train` would learn from some input."""

    def stop(posts, **options):
        raise StopIteration(posts)

    def train(given, **options):
        with pytest.raises(StopIteration) as stopped:
            hmg.train(given, tmp_path / "model", **options)
        return stopped.value.value

    monkeypatch.setattr(training, "Source", stop)
    return train


@pytest.fixture
def learned(posts_for, tmp_path):
    """The same for a corrected sheet, once it is saved."""

    def train(sheet, saving=None, **options):
        sheet.to_csv(tmp_path / "fixed.csv", index=False, **saving or {})
        return posts_for(tmp_path / "fixed.csv", **options)

    return train


def test_an_export_is_the_block_with_keys_that_are_no_numbers(sheet, run):
    assigned = run.assignments(["2024-05-06"])

    assert sheet.event.value_counts().to_dict() == assigned.event.fillna("-1").value_counts().to_dict()
    assert sheet.event.iloc[-1] == "-1"
    assert sheet.hmg_row.is_unique
    assert pd.to_numeric(sheet.hmg_row, errors="coerce").isna().all()
    assert not sheet.text.str.match("[=@]").any()


@pytest.mark.parametrize(
    "saving",
    [
        {},
        {"sep": ";", "encoding": "cp1252", "lineterminator": "\r\n"},
        {"sep": "\t", "encoding": "utf-8-sig"},
    ],
)
def test_the_round_trip_survives_a_spreadsheet(saving, sheet, run, table, learned):
    first, second = sheet.event.unique()[:2]
    events = sheet.event.replace({first: "Storm", second: second.upper(), "-1": "-1,00"})
    mangled = sheet.assign(event=events, text="#NAME? é", created_at="06/05/2024 10:00", notes="x")

    posts = learned(mangled[mangled.event != second.upper()].sample(frac=1, random_state=0), saving)

    expected = run.assignments(["2024-05-06"]).merge(table[["id", "text", "created_at"]])
    assert posts.text.tolist() == expected.text.tolist()
    assert posts.created_at.tolist() == expected.created_at.tolist()
    assert posts.event.fillna("").tolist() == list(
        expected.event.fillna("-1").replace({first: "storm", second: ""})
    )


def test_a_sheet_may_come_back_as_a_workbook_or_a_frame(sheet, learned, posts_for, tmp_path):
    sheet.drop(columns="text").to_excel(tmp_path / "fixed.xlsx", index=False)

    for given in (tmp_path / "fixed.xlsx", sheet):
        pd.testing.assert_frame_equal(posts_for(given), learned(sheet))


def test_labels_that_differ_only_in_an_accent_stay_apart_in_a_local_code_page(sheet, learned):
    posts = learned(sheet[:2].assign(event=["grève", "gréve"]), {"encoding": "cp1252"})

    assert posts.event.nunique() == 2


def test_a_sheet_in_utf_16_needs_no_option(sheet, learned):
    pd.testing.assert_frame_equal(learned(sheet, {"sep": "\t", "encoding": "utf-16"}), learned(sheet))


def test_a_sheet_outlives_growth_and_a_move_of_its_run(table, learned, tmp_path):
    hmg.detect(table[100:150], tmp_path / "run")
    hmg.export_block(tmp_path / "run", tmp_path / "early.csv")
    hmg.detect(table[:150], tmp_path / "run")
    shutil.move(tmp_path / "run", tmp_path / "moved")
    sheet = pd.read_csv(tmp_path / "early.csv", dtype=str)

    with pytest.raises(HmgError, match="Name it with --run"):
        learned(sheet)
    posts = learned(sheet, run=tmp_path / "moved")

    assert posts.text[posts.event.notna()].tolist() == table.text[100:150].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.assign(hmg_row=sheet.hmg_row.str[:-1]), "is no post of"),
        (lambda sheet: sheet.assign(hmg_row=""), "has no hmg_row"),
        (lambda sheet: pd.concat([sheet, sheet[:1].assign(event="other")]), "given twice"),
        (lambda sheet: sheet.drop(columns="event"), "needs one `event`"),
        (lambda sheet: sheet.assign(event=""), "Fill in that column"),
    ],
)
def test_a_damaged_sheet_is_explained(change, message, sheet, learned):
    with pytest.raises(HmgError, match=message):
        learned(change(sheet))


def test_corrections_are_never_exported_over(sheet, run, tmp_path):
    with pytest.raises(HmgError, match="already exists"):
        hmg.export_block(run, tmp_path / "block.csv")
    with pytest.raises(HmgError, match="no block 'Tuesday'"):
        hmg.export_block(run, tmp_path / "other.csv", block="Tuesday")


def test_corrections_change_what_the_runs_model_finds_next(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = themes(10)
    hmg.train(given.assign(event=given.id.str.split("-").str[0]), "narrow", config=QUICK["default"])
    hmg.detect(given, "run", model="narrow")
    assert CliRunner().invoke(main, "export run -o block.csv").exit_code == 0
    sheet = pd.read_csv("block.csv")
    sheet.assign(event=sheet.text.map(given.set_index("text").event)).to_csv("fixed.csv", index=False)

    result = CliRunner().invoke(main, "train fixed.csv -o broad", catch_exceptions=False)

    assert result.exit_code == 0, result.output
    assert hmg.load_model("broad").detector.config == hmg.load_model("narrow").detector.config
    assert [len(hmg.detect(themes(20), model=model).events) for model in ("narrow", "broad")] == [12, 4]
