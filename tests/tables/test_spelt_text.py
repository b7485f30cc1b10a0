"""Amounts and dates in text are read as such wherever their spelling leaves no doubt."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import combinator as cb
from combinator.data.targets import Values
from combinator.data.training import read_training
from combinator.tools.cli.commands import main

pytestmark = pytest.mark.filterwarnings("error::combinator.CombinatorWarning")

AMOUNTS = np.arange(-20, 70) * 131.25
DAYS = pd.date_range("2024-01-01", periods=90, freq="25h")
EUROPEAN = str.maketrans(",.", ".,")


def read(cells):
    return read_training(pd.DataFrame({"cell": cells}), np.arange(len(cells)), Values()).data.x


@pytest.mark.parametrize(
    ("spell", "scale"),
    [
        ("${:,.2f}".format, 1),
        ("{:,.2f}".format, 1),
        ("{}%".format, 1),
        ("£{:,.0f}".format, 4),
        (lambda amount: f"{amount:,.2f} €".translate(EUROPEAN), 1),
    ],
)
def test_amounts(spell, scale):
    x = read([*map(spell, scale * AMOUNTS), None])
    np.testing.assert_array_equal(x.values[:, 0], [*scale * AMOUNTS, np.nan])


@pytest.mark.parametrize("layout", ["%d/%m/%Y %H:%M", "%m/%d/%Y", "%Y.%m.%d", "%b %d, %Y"])
def test_dates(layout):
    x, wanted = read(DAYS.strftime(layout)), read(DAYS if "%H" in layout else DAYS.normalize())
    np.testing.assert_array_equal(x.local_days(0), wanted.local_days(0))


@pytest.mark.parametrize(
    ("kind", "spelling"),
    [("dates", "{0}/{1}/2024"), ("numbers", "€{0}.{1}00"), ("numbers", "{2}{0}{1}.50")],
)
def test_text_that_can_be_read_in_two_ways_is_named(kind, spelling):
    with pytest.warns(cb.CombinatorWarning, match=f'"cell" .* look like {kind}'):
        read([spelling.format(1 + n // 9, 1 + n % 9, "$£"[n % 2]) for n in range(90)])


def test_new_rows_are_read_in_the_spelling_of_the_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    price = np.random.default_rng(0).permutation(AMOUNTS)
    X = pd.DataFrame({"day": DAYS.strftime("%d/%m/%Y"), "price": [*map("${:,.2f}".format, price)]})
    X["code"] = [f"{n % 30:03}" for n in range(90)]
    y = price / 1000 + (DAYS.normalize() - DAYS[0]).days + np.arange(90) % 30
    cb.save(cb.Regressor(cb.learner("linear", penalty=1e-6)).fit(X, y), "model.zip")
    model, new = cb.load("model.zip"), {"day": "02/03/2024", "price": "$2,000", "code": "007"}
    assert model.predict(new) == pytest.approx(2 + 61 + 7, abs=0.01)
    assert model.predict(new | {"day": "2024-03-02", "price": 2000}) == model.predict(new)
    with pytest.raises(cb.DataError, match=r'"price".*\'free\' is not a number'):
        model.predict(new | {"price": "free"})
    # A spreadsheet has stripped the zeros of a code that the model keeps only as a hash.
    pd.DataFrame([new | {"code": 7}]).to_csv("new.csv", index=False)
    CliRunner().invoke(main, "predict model.zip new.csv --out out.csv", catch_exceptions=False)
    assert pd.read_csv("out.csv").iloc[0, -1] == pytest.approx(70, abs=0.01)
