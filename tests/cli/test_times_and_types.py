"""Times, typed files and words that look missing, from the command line."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import combinator as cb
from combinator.data.column import Column
from combinator.tools.cli.data_files.columns import read_as
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.table_file import read_table

STEPS = np.arange(40)
QUARTERS = pd.period_range("2010Q1", periods=40, freq="Q")
WAVES = [f"wave {step}" for step in STEPS]
CLOCK = pd.date_range("2024-01-01 00:00:07", periods=40, freq="1801s").time
FIT = "--target y --spec line.toml --out model.zip"


@pytest.fixture(autouse=True)
def _spec(homes):
    Path("line.toml").write_text(cb.to_toml(cb.Regressor(cb.learner("linear", penalty=0))))


def predicted(run, file):
    return pd.read_csv(io.StringIO(run(f"predict model.zip {file}").stdout))["prediction"]


def saved(table, file):
    table.to_csv(file, index=False) if file.endswith("csv") else table.to_parquet(file)
    return file


@pytest.mark.parametrize(
    ("when", "ending", "option"),
    [
        (pd.date_range("2024-01-01", periods=40), "csv", "--time when"),
        (QUARTERS, "csv", "--time when"),
        (QUARTERS, "parquet", "--time when"),
        (QUARTERS, "parquet", ""),
        (pd.Categorical(WAVES, WAVES, ordered=True), "parquet", "--time when"),
        (CLOCK, "csv", ""),
        (CLOCK, "parquet", ""),
        (pd.to_timedelta(STEPS, "h"), "csv", ""),
    ],
)
def test_a_trend_carries_on(run, when, ending, option):
    table = pd.DataFrame({"when": when, "y": STEPS})
    run(f"fit {saved(table[:34], f'past.{ending}')} {FIT} {option}")
    for file in f"new.{ending}", "new.csv":
        assert_allclose(predicted(run, saved(table[34:], file)), STEPS[34:], atol=0.05)
    assert_allclose(cb.load("model.zip").predict(table), STEPS, atol=0.05)


def test_a_panel_needs_its_time_and_groups(run):
    table = pd.DataFrame({"w": 1, "firm": STEPS % 4, "year": STEPS // 4})
    table["y"] = table["year"] + 5 * table["firm"].eq(2)
    run(f"fit {saved(table, 'panel.csv')} {FIT} --weights w --groups firm --time year")
    new = table[["year", "firm"]]
    assert_allclose(predicted(run, saved(new, "new.csv")), table["y"], atol=1e-9)
    assert_allclose(cb.load("model.zip").predict(new), table["y"], atol=1e-9)
    run("report model.zip --data panel.csv --out panel.html")
    refusal = run(f"predict model.zip {saved(table[['firm']], 'new.csv')}", 1).stderr
    assert 'no column "year". The model learns from its time' in refusal


@pytest.mark.parametrize("step", [1, 0.5])
def test_a_partition_key_keeps_its_type(run, step):
    table = pd.DataFrame({"key": STEPS % 4 * step, "y": STEPS % 4})
    table.to_parquet("parts", partition_cols=["key"])
    run(f"fit parts {FIT}")
    assert cb.load("model.zip").predict({"key": 4 * step}) == pytest.approx(4)


@pytest.mark.parametrize(
    ("levels", "cells", "codes"),
    [
        (["007", "1.1", "2.0"], ["7", "1.10", "2", "7.0"], [0, None, 2, 0]),
        ([1, 2.5, 3], ["1.0", "2.50", "4", "x"], [0, 1, None, None]),
        ([False, True], ["TRUE", "0"], [1, 0]),
    ],
)
def test_a_level_is_matched_by_its_text_or_its_number(levels, cells, codes):
    Path("a.csv").write_text("\n".join(["x", *cells]))
    column = Column("x", "category", tuple(levels))
    found = read_as(read_table(Path("a.csv"), Dialect()), "x", column)
    assert [column.codes.get(cell) for cell in found] == codes


def test_blank_lines_in_a_single_column_are_counted():
    Path("a.csv").write_text('x\n"a\nb"\n\n\nc\n\nd\n')
    with pytest.warns(cb.CombinatorWarning, match="line 4: 3 blank"):
        read_table(Path("a.csv"), Dialect())


def test_na_among_codes_is_a_code(run):
    table = pd.DataFrame({"region": ["NA", "EU", "APAC", "EU"] * 10, "x": STEPS, "y": STEPS % 4})
    classes = "--target region --spec classes.toml --out model.zip"
    assert "'NA' is read as a class" in run(f"fit {saved(table, 'a.csv')} {classes}").stderr
    assert cb.load("model.zip").classes_.tolist() == ["APAC", "EU", "NA"]
    run(f"fit a.csv {classes} --na NA")
    assert cb.load("model.zip").classes_.tolist() == ["APAC", "EU"]
    run(f"fit a.csv {FIT} --groups region")
    run(f"fit a.csv {FIT}")
    assert cb.load("model.zip").result_.schema.columns[0].levels == ("APAC", "EU", "NA")

    table["region"] = table["region"].replace({"EU": "Europe"})
    advice = "'NA' counts as missing. If it is a name, give --text"
    assert advice in run(f"fit {saved(table, 'a.csv')} {classes}").stderr
    assert advice in run(f"fit a.csv {FIT} --groups region", 1).stderr
    run(f"fit {saved(table, 'a.parquet')} {classes}")
    assert cb.load("model.zip").classes_.tolist() == ["APAC", "Europe", "NA"]


@pytest.mark.parametrize(("file", "sep"), [("a.tsv", "\t"), ("a.txt", "\t"), ("a.csv", ";")])
def test_commas_in_cells_do_not_separate(run, file, sep):
    table = pd.DataFrame({"town, state": ["Ayr, OH", "Bude, MS"] * 20, "y": STEPS % 2})
    table.to_csv(file, sep=sep, index=False)
    run(f"fit {file} {FIT}")
    assert_allclose(predicted(run, file), table["y"], atol=1e-9)


@pytest.mark.parametrize(
    ("sep", "sizes", "y", "is_in_doubt"),
    [
        ("\t", ["1.234", "12.345"], "1", True),
        (",", ["950", "1.200"], "1", True),
        (",", ["1.234", "12.340"], "1", False),
        (";", ["1.234", "12.345"], "1.5", False),
    ],
)
def test_a_point_that_may_mark_thousands(run, sep, sizes, y, is_in_doubt):
    Path("a.txt").write_text(f"size{sep}y\n{sizes[0]}{sep}{y}\n{sizes[1]}{sep}2\n")
    assert ("--thousands" in run(f"fit a.txt {FIT}").stderr) == is_in_doubt
