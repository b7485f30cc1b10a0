"""A table as people save it gives the clean table's model, or a message that names the cause."""

import csv
import io
import re
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest

import combinator as cb
from combinator.tools.cli.commands import main
from combinator.tools.cli.data_files.columns import read_column
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.table_file import read_table
from combinator.tools.cli.output import check_destination

FIT = "--target price --spec values.toml --out model.zip"


def as_csv(encoding="utf-8", edit=str, **settings):
    def save(table):
        text = table.to_csv(**{"index": False, "lineterminator": "\n"} | settings)
        Path("saved.csv").write_bytes(edit(text).encode(encoding))
        return "saved.csv"

    return save


def as_file(name, write):
    def save(table):
        write(table, name)
        return name

    return save


def with_cell(cell):
    return lambda table: as_csv()(table.assign(area=table["area"].astype(object).fillna(cell)))


def with_thousands(table):
    return as_csv()(table.assign(price=table["price"].map("{:,}".format)))


def titled_sheet(table, name):
    with pd.ExcelWriter(name) as book:
        table.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "Homes sold"


def as_stata_keeps_it(table, name):
    table.astype({"town": "category", "area": "float32"}).to_stata(
        name, write_index=False, version=118
    )


def in_parts(table, name):
    Path(name).mkdir()
    table[:25].to_parquet(f"{name}/0.parquet", index=False)
    table[25:].to_parquet(f"{name}/1.parquet", index=False)


SAME = {
    "plain": as_csv(),
    **{f"separator {sep!r}": as_csv(sep=sep) for sep in ";\t|"},
    "byte-order mark": as_csv("utf-8-sig"),
    "Windows line ends": as_csv(lineterminator="\r\n"),
    "old Mac line ends": as_csv(lineterminator="\r"),
    "blank rows": as_csv(edit=lambda text: "\n" + text.replace("\n", "\n\n,,,,\n")),
    "padded cells": as_csv(edit=lambda text: text.replace(",", " , ")),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "row labels": as_csv(index=True),
    "trailing separator": as_csv(edit=lambda text: text.replace("\n", ",\n")),
    **{f"missing as {mark}": as_csv(na_rep=mark) for mark in ["NA", "n/a", "#N/A", "NULL", "."]},
    "Excel's separator line": as_csv(sep="^", edit="sep=^\n{}".format),
    "R's write.table": as_csv(index=True, index_label=False, sep=" ", quoting=csv.QUOTE_NONNUMERIC),
    "R's write.table with tabs": as_csv(index=True, index_label=False, sep="\t"),
    "a formula's error": with_cell("#DIV/0!"),
    "gzip": as_file("saved.csv.gz", lambda table, name: table.to_csv(name, index=False)),
    "Parquet in parts": as_file("parts", in_parts),
    "Excel": as_file("saved.xlsx", lambda table, name: table.to_excel(name, index=False)),
    "Parquet": as_file("saved.parquet", pd.DataFrame.to_parquet),
    "Parquet with an index": as_file(
        "saved.parquet", lambda table, name: table.set_index("town", drop=False).to_parquet(name)
    ),
    "Stata with labels and floats": as_file("saved.dta", as_stata_keeps_it),
    "Stata": as_file(
        "saved.dta", lambda table, name: table.to_stata(name, write_index=False, version=118)
    ),
}
# How it is saved, what the message says, and the options that settle it.
SETTLED = {
    "title": (as_csv(edit="Homes sold\n\n{}".format), "line 1", "--skip 1"),
    "titled sheet": (as_file("saved.xlsx", titled_sheet), "row 1", "--skip 2"),
    "notes": (as_csv(edit="{}Source: a survey\n".format), "line 42", "--footer 1"),
    "totals": (as_csv(edit="{}Total,,,9,9\n".format), "line 42", "--footer 1"),
    "decimal commas": (as_csv(sep=";", decimal=","), 'line 2, column "price"', "--decimal ,"),
    "thousands": (with_thousands, 'line 2, column "price"', "--thousands ,"),
    "cp1252": (as_csv("cp1252"), "not utf-8", "--encoding cp1252"),
    "UTF-16": (as_csv("utf-16"), "line 1", "--encoding utf-16"),
    "odd separator": (as_csv(sep="^"), 'no column "price"', "--sep ^"),
    "stray word": (with_cell("unknown"), 'line 5, column "area"', "--na unknown"),
    "day first": (as_csv(date_format="%d/%m/%Y"), 'line 2, column "sold"', "--dates %d/%m/%Y"),
}


def expect_clean_result(run, homes, file, options=""):
    X = homes.drop(columns="price")
    wanted = cb.from_toml("values.toml").set_params(random_state=0).fit(X, homes["price"])
    run(f"fit {file} {FIT} {options}")
    printed = pd.read_csv(io.StringIO(run(f"predict model.zip {file} {options}").stdout))
    np.testing.assert_allclose(printed["prediction"], wanted.predict(X), rtol=1e-10)


@pytest.mark.parametrize("way", SAME)
def test_it_gives_the_model_that_the_frame_gives(way, run, homes):
    expect_clean_result(run, homes, SAME[way](homes))


@pytest.mark.parametrize("way", SETTLED)
def test_the_message_names_the_place_and_the_option_that_settles_it(way, run, homes):
    save, place, options = SETTLED[way]
    message = run(f"fit {save(homes)} {FIT}", status=1).stderr
    assert place in message
    assert options.split()[0] in message
    assert not Path("model.zip").exists()
    expect_clean_result(run, homes, save(homes), options)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no rows"),
        ("area,price\n", "no rows"),
        ("area,area,price\n1,2,3\n", 'two columns are named "area"'),
        ("area,price\n1,2\n3\n", "line 3: it has fewer cells"),
        ("area,price\n1,2\n3,4,5\n", "line 3 has a value"),
        (",area,price\n0,1,2\n1,3,4,5\n", "column 4 has no name, but line 3"),
        ('area,price\n1,2\n"3,4\n5,6\n', "line 3: it cannot be split"),
        ('note,price\n"two\nlines",2\nx,oops\n', 'line 4, column "price"'),
        ("area,price\n$10,2\n$20,3\n$35,4\n", 'line 2, column "area"'),
        ("area,price\n10%,2\n20%,3\n35%,4\n", 'line 2, column "area"'),
        ("area,price\n1.2K,2\n3M,3\n4k,4\n", 'line 2, column "area"'),
        ("area,price\n7,2,3\n2,4,5\n", "row names"),
        ("area,price\ninf,2\n20,3\n35,4\n", 'line 2, column "area"'),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(content, words, run):
    Path("faulty.csv").write_text(content)
    assert words in run(f"fit faulty.csv {FIT}", status=1).stderr


@pytest.mark.parametrize("name", ["cut.xlsx", "cut.parquet", "cut.dta", "cut.csv.gz", "cut.sav"])
def test_a_damaged_or_foreign_file_is_named(name, run):
    Path(name).write_bytes(b"PK\x03\x04 and no more")
    assert re.search(f"{name}.* cannot be read", run(f"fit {name} {FIT}", status=1).stderr)


def test_a_code_stays_itself_where_new_rows_look_like_numbers(run, homes):
    assert '--text "zone"' in run(f"fit homes.csv {FIT}").stderr
    rows = homes.iloc[[0, 0]].assign(zone=["007", "7"])
    for row in range(2):
        file = as_csv()(rows.iloc[[row]])
        zone, found = run(f"predict model.zip {file} --keep zone").stdout.split()[1].split(",")
        assert zone == rows["zone"].iloc[row]
        assert float(found) == pytest.approx(cb.load("model.zip").predict(rows)[row])


def test_new_levels_and_rows_without_values_are_pointed_out(run):
    run(f"fit homes.csv {FIT}")
    Path("new.csv").write_text("town,zone,sold,area,price\nAyr,7,,1,\n,,,,$\n")
    message = run("predict model.zip new.csv").stderr
    assert "line 2, column \"town\": 'Ayr' is no level" in message
    assert "line 3: 1 row(s) have no value" in message


def test_text_that_we_write_is_no_formula(run, homes):
    cells = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-2.5", "plain", "a\r=1"]
    table = homes.assign(**{"=note": cells * 5}, town=["=a", "-b"] * 20)
    table.to_csv("notes.csv", index=False, quoting=csv.QUOTE_ALL)
    run("fit notes.csv --target town --spec classes.toml --drop =note --out model.zip")
    header, *rows = csv.reader(io.StringIO(run("predict model.zip notes.csv --keep =note").stdout))
    assert header == ["'=note", "prediction", "probability_-b", "probability_=a"]
    notes = ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", "-2.5", "plain", "a\n=1"]
    assert [row[0] for row in rows] == notes * 5
    assert {row[1] for row in rows} <= {"'=a", "'-b"}


def features_of(file, **options):
    table = read_table(Path(file), Dialect(**options))
    return pd.DataFrame({name: read_column(table, name) for name in table.names})


def test_statas_labels_are_categories_only_if_every_value_has_one(homes):
    labels = {"children": {0: "None", -9: "Refused"}, "region": {1: "North", 2: "South"}}
    survey = pd.DataFrame({"children": [0, 2, -9], "region": [1, 2, 1]})
    survey.to_stata("survey.dta", write_index=False, value_labels=labels)
    with pytest.warns(cb.CombinatorWarning, match="'None' is read as the number 0"):
        found = features_of("survey.dta", na=("-9",))
    np.testing.assert_equal(found["children"].to_numpy(), [0, 2, np.nan])
    assert list(found["region"]) == ["North", "South", "North"]
    assert list(features_of("survey.dta", number=("region", "children"))["region"]) == [1, 2, 1]


def test_a_label_that_two_values_share_leaves_the_numbers(homes):
    labels = {"answer": {8: "Other", 9: "Other"}}
    pd.DataFrame({"answer": [8, 9]}).to_stata("survey.dta", write_index=False, value_labels=labels)
    with pytest.warns(cb.CombinatorWarning, match="share a label"):
        assert list(features_of("survey.dta")["answer"]) == [8, 9]


def test_quotation_marks_may_be_text(homes):
    Path("sizes.tsv").write_text('size\tprice\n"big" one\t2\n')
    with pytest.raises(cb.DataError, match=r"line 2.*--no-quotes"):
        features_of("sizes.tsv")
    assert list(features_of("sizes.tsv", no_quotes=True)["size"]) == ['"big" one']


def test_statas_missing_values_in_a_csv_file_leave_a_column_numeric(homes):
    Path("survey.csv").write_text("id,age\n1,.a\n2,.b\n3,.c\n4,40\n")
    np.testing.assert_equal(features_of("survey.csv")["age"].to_numpy(), [np.nan] * 3 + [40])


@pytest.mark.parametrize(("month", "layout"), [("{}.{}", "%Y.%m"), ("{}m{}", "%Ym%m")])
def test_months_that_would_sort_wrongly_need_their_layout(month, layout, run, homes):
    months = [month.format(2000 + row // 12, row % 12 + 1) for row in range(40)]
    file = as_csv()(homes.assign(sold=months))
    homes.assign(sold=pd.date_range("2000", periods=40, freq="MS")).to_csv("homes.csv", index=False)
    assert f'--dates "{layout}"' in run(f"fit {file} {FIT} --time sold", status=1).stderr
    wanted = run(f"fit homes.csv {FIT} --time sold").stdout
    assert run(f"fit {file} {FIT} --time sold --dates {layout}").stdout == wanted


def test_a_column_of_bytes_is_named(run, homes):
    homes.assign(photo=b"\xff").to_parquet("homes.parquet")
    assert '--drop "photo"' in run(f"fit homes.parquet {FIT}", status=1).stderr


def test_standard_input_is_a_table(run):
    run(f"fit homes.csv {FIT}")
    wanted = run("predict model.zip homes.csv").stdout
    Path("out.csv").touch()
    run("predict model.zip - --out out.csv", stdin=Path("homes.csv").read_bytes())
    assert Path("out.csv").read_text() == wanted


def test_a_typed_file_keeps_its_types(homes):
    codes = pd.Series([101, 205, 101])
    columns = {"text": codes.astype(str), "coded": codes.astype("category"), "number": codes}
    pd.DataFrame(columns).to_parquet("typed.parquet")
    levels = ["101", "205", "101"]
    found = features_of("typed.parquet").to_dict("list")
    assert found == {"text": levels, "coded": levels, "number": list(codes)}
    assert list(features_of("typed.parquet", number=("text",))["text"]) == list(codes)


def test_a_missing_header_is_noticed_and_columns_then_go_by_position(run, homes):
    assert "--no-header" not in run(f"fit homes.csv {FIT}").stderr
    wanted = run("predict model.zip homes.csv").stdout
    table = homes[["price", "town", "zone", "sold", "area"]]
    file = as_csv(header=False)(table)
    assert "--no-header" in run(f"fit {file} {FIT}", status=1).stderr
    run(f"fit {file} {FIT.replace('price', '1')} --no-header")
    assert run(f"predict model.zip {file}").stdout == wanted
    assert run(f"predict model.zip {as_csv(header=False)(table.iloc[:, 1:])}").stdout == wanted
    assert (
        "3 columns" in run(f"predict model.zip {as_csv(header=False)(table.iloc[:, 2:])}", 1).stderr
    )


def test_the_model_remembers_how_its_table_was_read(run, homes):
    run(f"fit homes.csv {FIT}")
    wanted = run("predict model.zip homes.csv").stdout
    marked = homes.fillna({"area": -200.5})
    file = as_csv(sep=";", decimal=",", date_format="%d/%m/%Y")(marked)
    run(f"fit {file} {FIT} --na=-200,5 --decimal , --thousands . --dates %d/%m/%Y")
    assert run(f"predict model.zip {file}").stdout == wanted
    assert run(f"predict model.zip {as_csv()(marked)}").stdout == wanted
    month_first = as_csv(date_format="%m/%d/%Y")(marked)
    assert "is not a date like %d/%m/%Y" in run(f"predict model.zip {month_first}", 1).stderr
    Path("new.csv").write_text("town;zone;sold;area\nBude;7;;1.234\nBude;7;;1234\n")
    assert len(set(run("predict model.zip new.csv").stdout.split()[1:])) == 1


def test_a_code_that_lost_its_zeros_is_matched(run, homes):
    homes["zone"] = homes["zone"].map({"007": "007", "07": "010", "7": "000"})
    run(f"fit {as_csv()(homes)} {FIT}")
    wanted = run("predict model.zip saved.csv").stdout
    assert run(f"predict model.zip {as_csv()(homes.astype({'zone': int}))}").stdout == wanted


def test_numbers_read_by_type_keep_every_digit_and_their_lines(homes):
    numbers = [*np.random.default_rng(0).normal(size=200).tolist(), 1.23e-21]
    Path("x.csv").write_text("x,y\n\n" + "".join(f'{x:.40f},"a\nb"\n' for x in numbers))
    cells = read_table(Path("x.csv"), Dialect(), "x".__eq__).cells["x"]
    assert cells.to_dict() == dict(zip(range(3, 405, 2), numbers, strict=True))


def test_a_locked_output_is_refused_before_the_work(run, monkeypatch):
    def locked(*args, **settings):
        raise PermissionError(13, "Permission denied")

    Path("out.csv").touch()
    monkeypatch.setattr(Path, "open", locked)
    assert "close it" in run("predict values.toml homes.csv --out out.csv", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("parts --out parts/0.parquet", "in the input folder"),
        ("parts --out parts/new.csv", "in the input folder"),
        ("homes.csv --out out.csv.gz", "Name it so"),
        ("homes.csv --out other.zip", "Name it so"),
    ],
)
def test_an_output_that_would_harm_or_mislead_is_refused(arguments, words, run, homes):
    in_parts(homes, "parts")
    assert words in run(f"predict values.toml {arguments}", status=1).stderr


def test_the_file_behind_standard_input_is_not_overwritten(homes, monkeypatch):
    with Path("homes.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        with pytest.raises(cb.DataError, match="overwrite an input"):
            check_destination(Path("homes.csv"), Path("-"))


def test_parts_may_differ_in_their_types_and_columns(homes):
    Path("parts").mkdir()
    pd.DataFrame({"x": [1], "a": [None], "b": [np.nan]}).to_parquet("parts/0.parquet")
    pd.DataFrame({"x": [1.5], "a": ["u"], "b": ["v"], "c": [2]}).to_parquet("parts/1.parquet")
    found = features_of("parts").fillna(0).to_dict("list")
    assert found == {"x": [1, 1.5], "a": [0, "u"], "b": [0, "v"], "c": [0, 2]}


def test_periods_are_read_by_a_process_that_has_written_none(homes):
    pd.DataFrame({"month": pd.period_range("2020-01", periods=1, freq="M")}).to_parquet("x.parquet")
    script = (
        "from combinator.tools.cli.data_files.parquet_file import dataset_at, parquet_frames\n"
        "print(next(parquet_frames(dataset_at('x.parquet'), True)).month[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2020-01\n"


@pytest.mark.filterwarnings("ignore:Nothing is learnt")
def test_a_column_of_vectors_stays_one(run, homes):
    homes["plan"] = list(np.random.default_rng(0).normal(size=(40, 3)))
    homes.to_parquet("homes.parquet")
    expect_clean_result(run, homes, "homes.parquet")
    assert cb.load("model.zip").result_.schema.columns[-1].length == 3


def test_windows_does_not_expand_a_star(homes, monkeypatch):
    told = {}
    monkeypatch.setattr(click.Group, "main", lambda self, **settings: told.update(settings))
    main()
    assert told == {"windows_expand_args": False}
