"""A file read in blocks gives what it gives when read at once."""

import io
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import combinator as cb
from combinator.tools.cli.data_files import written_table
from combinator.tools.cli.data_files.columns import read_column
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.table_file import read_table

FIT = "--target price --spec values.toml --out model.zip"


@pytest.fixture
def in_blocks(monkeypatch):
    return lambda rows: monkeypatch.setattr(written_table, "MOST_ROWS", rows)


@pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")
@pytest.mark.parametrize(
    ("cells", "options", "wanted"),
    [
        ("1 2.5 3 -4e2", {}, [1, 2.5, 3, -400]),
        ("1 2 n/a ?", {}, [1, 2, np.nan, np.nan]),
        ("1.50 10 3 007", {}, ["1.50", "10", "3", "007"]),
        ("007 10 3 1.50", {}, ["007", "10", "3", "1.50"]),
        ("1 10 3 007", {"number": ("x",)}, [1, 10, 3, 7]),
        ("1.0 2 ant bee cat", {}, ["1.0", "2", "ant", "bee", "cat"]),
        ("1 0 true false", {}, [1, 0, 1, 0]),
        (
            "1,5 2 1.200 -99",
            {"decimal": ",", "thousands": ".", "na": ("-99",)},
            [1.5, 2, 1200, np.nan],
        ),
        ("NA NA 20240105", {"dates": "%Y%m%d"}, pd.to_datetime([None, None, "2024-01-05"])),
    ],
)
def test_a_column_is_read_by_all_its_cells(cells, options, wanted, homes, in_blocks):
    Path("x.csv").write_text("x;y\n" + "".join(f"{cell};0.5\n" for cell in cells.split()))
    in_blocks(2)
    table = read_table(Path("x.csv"), Dialect(**options), lambda name: True)
    pd.testing.assert_series_equal(
        pd.Series(list(read_column(table, "x"))), pd.Series(list(wanted)), check_dtype=False
    )


def test_plain_numbers_keep_no_text(homes, in_blocks):
    in_blocks(7)
    homes.to_csv("x.csv", index=False, sep=";", decimal=",", na_rep="n/a")
    for file, dialect in [("homes.csv", Dialect()), ("x.csv", Dialect(decimal=","))]:
        cells = read_table(Path(file), dialect, lambda name: True).cells
        np.testing.assert_array_equal(cells.select_dtypes(float), homes[["area", "price"]])


def test_a_late_doubt_about_points_is_pointed_out(run, homes, in_blocks):
    in_blocks(7)
    homes.assign(area=[*range(39), "1.200"], price=range(40)).to_csv("x.csv", index=False, sep=";")
    assert (
        "line 41, column \"area\": '1.200' is read as a fraction" in run(f"fit x.csv {FIT}").stderr
    )


def test_predictions_and_warnings_do_not_depend_on_the_blocks(run, homes, in_blocks):
    run(f"fit homes.csv {FIT}")
    homes.loc[[9, 30], "town"], homes.loc[[20, 39], "area"] = ["Ayr", "Hull"], 1e9
    homes.loc[33, "zone"] = "8"
    homes.loc[[15, 25], ["town", "zone", "sold", "area"]] = None
    homes.to_csv("new.csv", index=False)
    homes.set_axis(pd.RangeIndex(5, 45, name="id")).to_parquet("new.parquet", row_group_size=25)
    homes.assign(id=range(40), part=[1] * 9 + [2] * 31).to_parquet("parts", partition_cols="part")
    for source in ("new.csv --keep zone", "new.parquet --keep id", "parts --keep part"):
        found = []
        for rows in (100, 13):
            in_blocks(rows)
            found.append(run(f"predict model.zip {source} --interval 0.8"))
        assert "There are 3 such cells" in found[0].stderr
        assert found[0].stderr == found[1].stderr
        whole, pieces = (pd.read_csv(io.StringIO(own.stdout)) for own in found)
        pd.testing.assert_frame_equal(whole, pieces, rtol=1e-12)


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (b"Bude,7,,big,1", 'line 42, column "area"'),
        (b"Bude,7", "line 42: it has fewer cells"),
        (b"Total,,,9,9", "line 42"),
        (b"Z\xfcrich,7,,1,1", "line 42: this is not utf-8"),
    ],
)
def test_a_late_fault_names_its_line_and_leaves_no_output(last, words, run, in_blocks):
    in_blocks(8)
    run(f"fit homes.csv {FIT}")
    Path("new.csv").write_bytes(Path("homes.csv").read_bytes() + last)
    before = set(Path().iterdir())
    assert words in run(f"fit new.csv {FIT}", status=1).stderr
    for out in ("", "--out out.csv", "--out out.parquet"):
        result = run(f"predict model.zip new.csv {out}", status=1)
        assert words in result.stderr
        assert (result.stdout, set(Path().iterdir())) == ("", before)


def test_a_level_named_total_is_known_from_an_earlier_block(homes, in_blocks):
    in_blocks(2)
    Path("x.csv").write_text("brand,x\nTotal,1\nShell,2\nEsso,3\nTotal,4\n")
    assert len(read_table(Path("x.csv"), Dialect()).cells) == 4


def test_parquet_is_written_with_the_same_cells(run, homes, in_blocks):
    run("fit homes.csv --target town --spec classes.toml --out model.zip")
    wanted = pd.read_csv(io.StringIO(run("predict model.zip homes.csv --set 0.8").stdout))
    late = {
        "id": pa.array([2**62 + 1, 1]),
        "note": pa.array(["", "=1"]),
        "level": pa.array(["a", "b"]).dictionary_encode(),
        "day": pa.array([date(2024, 1, 1), date(9999, 12, 31)]),
        "money": pa.array([Decimal("1.10"), Decimal("123456789012345678.25")]),
        "share": pa.array([0.1, 3], pa.float32()),
        "list": pa.array([[], range(2000)], pa.list_(pa.int64())),
        "bytes": pa.array([b"", b"\xff"]),
    }
    table = pa.Table.from_pandas(homes)
    for name, cells in late.items():
        table = table.append_column(name, cells.take([None] * 38 + [0, 1]))
    pq.write_table(table, "homes.parquet")
    in_blocks(13)
    keep = " ".join(f"--keep {name}" for name in late)
    run(f"predict model.zip homes.parquet --set 0.8 {keep} --out out.parquet")
    kept, stored = (pq.read_table(f"{n}.parquet", columns=list(late)) for n in ("out", "homes"))
    assert (kept.schema.types, kept.to_pydict()) == (stored.schema.types, stored.to_pydict())
    found = pd.read_parquet("out.parquet").drop(columns=list(late))
    pd.testing.assert_frame_equal(found, wanted, check_dtype=False, rtol=1e-12)
    last = run("predict model.zip homes.parquet --keep list").stdout.splitlines()[-1]
    assert last.partition("]")[0].strip("[").split() == list(map(str, range(2000)))


def test_kept_times_have_one_layout(run, homes, in_blocks):
    run(f"fit homes.csv {FIT}")
    homes.loc[39, "sold"] += pd.Timedelta(hours=9)
    homes.assign(built=pd.Timestamp("1999-12-31")).to_parquet("homes.parquet")
    in_blocks(13)
    printed = run("predict model.zip homes.parquet --keep sold --keep built").stdout
    assert printed.splitlines()[1].startswith("2024-01-05 00:00:00,1999-12-31,")


@pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")
@pytest.mark.parametrize(
    ("name", "cells", "options", "meant"),
    [
        ("cost", ["1.200", "2.500", '"3.000,5"'], "", [1200, 2500, 3000.5]),
        ("cost", ["1.200", "2.500", "3000.5"], "", [1.2, 2.5, 3000.5]),
        ("cost", ["1.200", "2.500", "3000.5"], "--keep cost", [1.2, 2.5, 3000.5]),
        ("cost", ["1.200"], "--decimal .", [1.2]),
        ("day", ["01/02/2024"], "", pd.to_datetime(["2024-02-01"])),
        ("day", ["01/02/2024"], "--dates %m/%d/%Y", pd.to_datetime(["2024-01-02"])),
    ],
)
def test_what_the_model_learnt_as_text_has_one_reading(name, cells, options, meant, run, in_blocks):
    spelt = {
        "cost": [f"{n}.000,50" for n in range(1, 21)],
        "day": [f"{n:02}/01/2024" for n in range(1, 21)],
    }
    model = cb.from_toml("values.toml").fit(pd.DataFrame({name: spelt[name]}), np.arange(20.0))
    cb.save(model, "model.zip")
    Path("new.csv").write_text("\n".join([name, *cells]))
    in_blocks(2)
    printed = pd.read_csv(io.StringIO(run(f"predict model.zip new.csv {options}").stdout))
    np.testing.assert_allclose(printed["prediction"], model.predict(pd.DataFrame({name: meant})))


def test_a_kept_column_still_shows_that_points_mark_fractions(run, homes, in_blocks):
    homes.to_csv("commas.csv", index=False, sep=";", decimal=",")
    run(f"fit commas.csv {FIT} --decimal ,")
    wanted = pd.read_csv(io.StringIO(run("predict model.zip commas.csv").stdout))
    in_blocks(13)
    found = pd.read_csv(io.StringIO(run("predict model.zip homes.csv --keep area").stdout))
    np.testing.assert_allclose(found["prediction"], wanted["prediction"])
