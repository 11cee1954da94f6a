import datetime
import decimal
import gzip
import uuid
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from bird.table.files import delimited, read_batches, read_sample, read_table, write_table

ROWS = ["1,2.5,a", "2,3.25,b", "3,4.0,a", "4,0.5,c"]
CLEAN = "\n".join(["n,x,label", *ROWS, ""])


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def values(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Quarterly figures\n\n" + CLEAN,
        "Figures\n\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Quarterly figures,,\n" + CLEAN,
        "Exported:,today\n\n" + CLEAN,
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("label\n", "label\n-,[kg],\n"),
        CLEAN.replace("b\n", "b\n,,\n  \n") + "\n\n",
        CLEAN + "Total,10.25,\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    table = read(content)
    assert table.to_dict("list") == {"n": [1, 2, 3, 4], "x": [2.5, 3.25, 4.0, 0.5], "label": ["a", "b", "a", "c"]}
    assert (table["n"].dtype, table["x"].dtype) == ("int64", "float64")


@pytest.mark.parametrize(
    ("cells", "expected", "dtype"),
    [
        (["9007199254740993", "", "-1"], [9007199254740993, None, -1], "Int64"),
        (["1", "NA", " ", "#N/A", "None"], [1, None, None, None, None], "Int64"),
        (["0.1", "1e-3", "NaN", "-inf"], [0.1, 0.001, None, -np.inf], "float64"),
        (["1,234.5", "7"], [1234.5, 7], "float64"),
        (["1.234,5", "7"], [1234.5, 7], "float64"),
        (["1\u00a0234,5", "0,25"], [1234.5, 0.25], "float64"),
        (["1,234,567", "1,000"], [1234567, 1000], "int64"),
        (["12,34,567", "1"], [1234567, 1], "int64"),
        (["(5)", "6-", "\u22127", "+8"], [-5, -6, -7, 8], "int64"),
        (["1.234", "5"], [1.234, 5], "float64"),
    ],
)
def test_numbers_are_read_exactly(read, cells, expected, dtype):
    column = read("a,b\n" + "".join(f'"{cell}",x\n' for cell in cells))["a"]
    assert (values(column), column.dtype) == (expected, dtype)


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "98101"],
        ["+441632960001", "+441632960002"],
        ["612 345 678", "699 000 111"],
        ["12345678901234567890123", "5"],
        ["$5.00", "$6.50"],
        ["NA", "None", "EU"],
        ["2024-01-31", "2024-02-01"],
        ["TRUE", "FALSE"],
        ["0x1F", "0x20"],
        ["1.2.3", "10.0.0.1"],
    ],
)
def test_a_column_whose_spelling_matters_stays_text(read, cells):
    assert values(read("a,b\n" + "".join(f"{cell},x\n" for cell in cells))["a"]) == cells


def test_an_ambiguous_number_follows_the_other_columns_or_the_option(read):
    assert values(read("a;b\n1.234;0,5\n")["a"]) == [1234]
    assert values(read("a;b\n1.234;0.5\n")["a"]) == [1.234]
    assert values(read("a;b\n1,234;x\n", decimal=",")["a"]) == [1.234]
    assert values(read("a,b\n1,2\n", text=["a"])["a"]) == ["1"]


def test_text_that_looks_the_same_is_the_same(read):
    assert read("a,b\nSão Paulo,1\nSa\u0303o\u00a0Paulo ,2\n")["a"].nunique() == 1


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        ("", "t.csv", {}, "is empty"),
        (CLEAN + "5,6\n" + ROWS[0], "t.csv", {}, "line 6 has 2 cells"),
        (CLEAN + "5,6,a,b\n", "t.csv", {}, "line 6 has 4 cells"),
        ("a,a\n1,2\n", "t.csv", {}, "2 columns are named 'a'"),
        ("1.5,2.5\n3.5,4.5\n", "t.csv", {}, "add a row of column names"),
        ("a,b\ncafé,1\n".encode("cp1252"), "t.csv", {}, "--encoding"),
        (CLEAN.encode("utf-16"), "t.csv", {}, "--encoding"),
        (CLEAN, "t.csv", {"encoding": "klingon"}, "'klingon' is unknown"),
        (CLEAN, "t.csv", {"text": ["y"]}, "the column 'y'"),
        ("a;b\n1.234;x\n", "t.csv", {}, "'1.234'.*--decimal"),
        ("a,b\n" + "1,x\n" * 30 + "about 2,x\n", "t.csv", {}, "'a'.*'about 2' in row 31"),
        ("a,b\n" + "x" * 110_000 + ",1\n", "t.csv", {}, "the limit"),
        (",".join(map(str, range(10_001))), "t.csv", {}, "10,001 columns"),
        (CLEAN + '5,6,"a\n' + "\n".join(ROWS), "t.csv", {}, "quote"),
        (gzip.compress(CLEAN.encode())[:-12], "t.csv.gz", {}, "truncated"),
        (CLEAN, "t.csv.xz", {}, "damaged"),
        (CLEAN, "t.parquet", {}, "parquet"),
        (CLEAN, "t.xlsx", {}, "not a readable workbook"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_input_gets_one_line_with_the_file_and_the_cause(read, content, name, options, message):
    with pytest.raises(ValueError, match=f"(?i){name}: .*{message}") as error:
        read(content, name, **options)
    assert "\n" not in str(error.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv: there is no such file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_named(read, encoding):
    assert values(read("a,b\ncafé €,1\n".encode(encoding), encoding=encoding)["a"]) == ["café €"]


def test_one_column_headers_without_rows_and_an_unnamed_index(read):
    assert read("a\n1,5\n2,25\n").to_dict("list") == {"a": [1.5, 2.25]}
    assert read("a,b\n\n").shape == read("a,b").shape == (0, 2)
    assert read(",a\n0,x\n1,y\n").to_dict("list") == {"column_1": [0, 1], "a": ["x", "y"]}


@pytest.mark.parametrize("name", ["csv", "tsv.gz", "csv.bz2", "csv.xz", "csv.zst", "csv.zip", "parquet", "XLSX"])
def test_what_is_written_in_batches_is_read_back(tmp_path, name):
    table = pd.DataFrame(
        {
            "whole": pd.array([1, None, 2**60 + 1, 4], "Int64"),
            "real": [0.1, np.nan, 1e-300, 0.123456789012345],
            "text, quoted": [None, None, 'say "a,b"\nthen\tc', "=1+1"],
            "zip": ["01234", "99999", "00001", "12345"],
        }
    )
    write_table(iter([table[:2], table[2:]]), tmp_path / f"t.{name}")
    again = read_table(tmp_path / f"t.{name}")
    assert {key: values(column) for key, column in again.items()} == {k: values(c) for k, c in table.items()}


def test_a_single_column_keeps_its_gaps(tmp_path):
    write_table(pd.DataFrame({"a": [1.5, np.nan, 2.0]}), tmp_path / "t.csv")
    assert values(read_table(tmp_path / "t.csv")["a"]) == [1.5, None, 2.0]


def test_a_dash_is_csv_on_standard_output(capsysbinary):
    write_table(pd.DataFrame({"a": pd.array([1, None], "Int64"), 7: ["x", "y"]}), "-")
    assert capsysbinary.readouterr().out == b"a,7\n1,x\n,y\n"


def test_text_in_a_workbook_is_never_a_formula_a_link_or_markup(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.org", "<r><t>x</t></r>"]
    days = [datetime.datetime(2024, 1, day, hour) for day, hour in enumerate([0, 9, 0, 17], 1)]
    write_table(pd.DataFrame({"=A1": texts, "day": days, "ok": [True, False] * 2}), tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"hyperlink" not in sheet
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == {"=A1": texts, "day": days, "ok": [True, False] * 2}


def test_a_workbook_with_several_tables_needs_the_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for name in ("one", "two"):
            sheet = book.add_worksheet(name)
            for row, cells in enumerate([["Title"], [], [name, "x"], *[[1, 1.234]] * 6]):
                sheet.write_row(row, 0, cells)
    with pytest.raises(ValueError, match=r"one, two.*--sheet"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", sheet="two").to_dict("list") == {"two": [1] * 6, "x": [1.234] * 6}


def test_parquet_keeps_its_types_and_may_be_a_partitioned_folder(tmp_path):
    table = pa.table(
        {
            "small": pa.array([1, None], pa.int8()),
            "day": [datetime.date(2024, 1, 1), None],
            "price": [decimal.Decimal("1.50"), decimal.Decimal("20.00")],
            "site": ["a", "b"],
        }
    )
    pq.write_to_dataset(table, tmp_path / "parts [1]", partition_cols=["site"])
    write_table(read_table(tmp_path / "parts [1]"), tmp_path / "t.parquet")
    again = pq.read_table(tmp_path / "t.parquet")
    assert again.to_pydict() == table.to_pydict()
    assert again.schema.types[:2] == table.schema.types[:2]


def test_nested_values_are_refused(tmp_path):
    pq.write_table(pa.table({"tags": [[1, 2]]}), tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="column 'tags' holds nested values"):
        read_table(tmp_path / "t.parquet")


def test_batches_and_samples_have_the_types_of_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    path = tmp_path / "t.csv"
    path.write_text("row,gap,real,zip\n" + "".join(f"{row},1,2,3\n" for row in range(3000)) + "3000,NA,2.5,03\n")
    whole, batches = read_table(path), list(read_batches(path))
    assert len(batches) > 5
    assert all(batch.dtypes.equals(whole.dtypes) for batch in batches)
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), whole)
    sample = read_sample(path, 200)
    pd.testing.assert_frame_equal(sample.rows, whole.iloc[sample.positions].reset_index(drop=True))
    assert values(read_table(path, max_rows=1000)["row"]) == list(range(1000))


def test_a_failure_while_writing_leaves_the_old_file(tmp_path):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    for name in ("t.csv", "t.parquet", "t.xlsx"):
        (tmp_path / name).write_text("old")
        with pytest.raises(KeyboardInterrupt):
            write_table(frames(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * 3
    with pytest.raises(ValueError, match="no known format"):
        write_table(frames(), tmp_path / "t.docx")


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_periods_intervals_and_uuids_are_written_as_text(tmp_path, extension):
    ids = [uuid.UUID(int=2**127 + 10), None, uuid.UUID(int=11)]
    months, bands = pd.PeriodIndex(["2020-01", "2020-02", None], freq="M"), pd.cut([1, np.nan, 9], [0, 5, 10])
    frame = pd.DataFrame({"id": ids, "month": months, "band": bands, "span": pd.interval_range(0, 3)})
    write_table([frame, frame[:1]], tmp_path / f"t.{extension}")
    cells = read_table(tmp_path / f"t.{extension}").astype(object).fillna("").to_numpy().tolist()
    first = [str(ids[0]), "2020-01", "(0, 5]", "(0, 1]"]
    assert cells == [first, ["", "2020-02", "", "(1, 2]"], [str(ids[2]), "", "(5, 10]", "(2, 3]"], first]


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="needs a newer Arrow")
def test_uuids_and_periods_in_parquet_are_read_as_text(tmp_path):
    ids = pa.array([uuid.UUID(int=k).bytes for k in range(3)], pa.uuid())
    months = pa.array(pd.Series(pd.period_range("2020-01", periods=3, freq="M")))
    pq.write_table(pa.table({"id": ids, "month": months}), tmp_path / "t.parquet")
    for frame in read_table(tmp_path / "t.parquet"), read_sample(tmp_path / "t.parquet", 10).rows:
        assert frame.iloc[1].tolist() == [str(uuid.UUID(int=1)), "2020-02"]


def test_a_path_may_start_at_home_and_must_be_a_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    frame = pd.DataFrame({"a": [1, 2]})
    write_table(frame, "~/t.csv")
    assert (tmp_path / "t.csv").exists() and read_table("~/t.csv").equals(frame)
    with pytest.raises(ValueError, match=r"^the path is a DataFrame"):
        write_table("t.csv", frame)
    with pytest.raises(ValueError, match=r"^the path is a DataFrame"):
        read_table(frame)


def test_whole_seconds_are_written_without_a_fraction(tmp_path):
    whole = pd.to_datetime(["2024-03-01 09:30:05"])
    write_table(pd.DataFrame({"a": whole, "b": whole.time, "c": whole + pd.Timedelta("250ms")}), tmp_path / "out.csv")
    assert "\n2024-03-01 09:30:05,09:30:05,2024-03-01 09:30:05.250" in (tmp_path / "out.csv").read_text()
