"""`combinator combine` on the long tables of forecast hubs."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import combinator as cb

LEVELS, MODELS, PLACES = [0.1, 0.5, 0.9], ["a-x", "b-y", "c-z"], ["06", "US"]
WEEKS = pd.date_range("2024-01-06", periods=9, freq="7D").strftime("%Y-%m-%d")
ROUNDS, HORIZONS = 7, [0, 2]
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(50, 90, (len(WEEKS), 2)).astype(float)


def forecasts_at(horizon):
    """(rounds × places, models, levels). The last model enters in the third round."""
    middles = TRUTH[horizon:][:ROUNDS].reshape(-1, 1) + RNG.normal(0, [2, 4, 6], (2 * ROUNDS, 3))
    middles[:4, 2] = np.nan
    return (middles[:, :, None] + [-5, 0, 5]).round(2)


FORECASTS = {horizon: forecasts_at(horizon) for horizon in HORIZONS}
COLUMNS = "model_id reference_date target horizon location target_end_date output_type"
HUB = pd.DataFrame(
    [
        (
            *(MODELS[model], WEEKS[row // 2], "inc hosp", horizon, PLACES[row % 2]),
            *(WEEKS[row // 2 + horizon], "quantile", LEVELS[level], value),
        )
        for horizon in HORIZONS
        for (row, model, level), value in np.ndenumerate(FORECASTS[horizon])
    ],
    columns=[*COLUMNS.split(), "output_type_id", "value"],
).dropna()
OBSERVED = pd.DataFrame(
    {"target_end_date": WEEKS.repeat(2), "location": PLACES * 9, "observation": TRUTH.ravel()}
)
JOINED = HUB.merge(OBSERVED)


@pytest.fixture(scope="module")
def wanted():
    """By horizon, with the median where no outcome was known yet."""
    parts = []
    for horizon, own in FORECASTS.items():
        y, time = TRUTH[horizon:][:ROUNDS].ravel(), np.arange(ROUNDS).repeat(2)
        made = cb.combine(own, y, levels=LEVELS, time=time, start=horizon + 1, gap=horizon).held_out
        parts.append(np.where(np.isnan(made), np.nanmedian(own, axis=1), made))
    return np.ravel(parts)


@pytest.fixture
def combine(run):
    def combine(hub, observed=None, options="", status=0):
        hub.to_csv("hub.csv", index=False)
        if observed is not None:
            observed.to_csv("observed.csv", index=False)
            options += " --observations observed.csv"
        result = run(f"combine hub.csv {options}", status)
        return result.stderr if status else pd.read_csv(io.StringIO(result.stdout), dtype=str)

    return combine


def test_each_horizon_keeps_its_gap_and_the_output_has_the_same_form(combine, wanted):
    other = HUB[:1].assign(output_type="pmf", output_type_id="large_increase")
    found = combine(pd.concat([other, HUB]), OBSERVED.replace({"06": "6"}))
    assert_allclose(found.pop("value").astype(float), wanted)
    first = HUB[HUB["model_id"] == "a-x"].drop(columns="value").astype(str)
    assert found.to_dict("list") == first.assign(model_id="combinator-ensemble").to_dict("list")


def test_rows_with_no_outcome_yet_learn_only_from_what_was_known_then(combine, wanted):
    revised = pd.concat(
        [OBSERVED.assign(as_of=WEEKS[1], observation=0), OBSERVED.assign(as_of=WEEKS[8])]
    )
    found = combine(HUB, revised[revised["target_end_date"] < WEEKS[6]])
    assert_allclose(found["value"].astype(float), wanted)


def test_the_older_spelling_whose_teams_date_a_round_on_different_days(combine, wanted):
    days = pd.to_timedelta(np.where(HUB["model_id"] == "a-x", 6, 5), "D")
    older = HUB.assign(
        reference_date=pd.to_datetime(HUB["reference_date"]) - days,
        target=(HUB["horizon"] + 1).astype(str) + " wk ahead inc hosp",
    ).drop(columns="horizon")
    older.columns = [
        "model",
        "forecast_date",
        "target",
        "location",
        "target_end_date",
        "type",
        "quantile",
        "value",
    ]
    truth = OBSERVED.set_axis(["date", "location", "value"], axis=1)
    found = combine(older, truth).sort_values(["target", "target_end_date", "location", "quantile"])
    assert_allclose(found["value"].astype(float), wanted)


def test_observations_in_a_column_a_start_and_the_scores(run, wanted):
    JOINED.to_csv("hub.csv", index=False)
    scores = json.loads(run(f"combine hub.csv --start {WEEKS[4]} --json").stdout)["evaluation"]
    assert [(own["gap"], own["rows"]) for own in scores] == [(0, 6), (2, 6)]
    miss = TRUTH[6:].reshape(-1, 1) - wanted.reshape(-1, 3)[-6:]
    assert_allclose(scores[1]["pinball"], np.mean(miss * (LEVELS - 1.0 * (miss < 0))))


def test_the_median_needs_no_observations(combine):
    found = combine(HUB, options="--combiner median")["value"].astype(float)
    assert_allclose(found, np.ravel([np.nanmedian(own, axis=1) for own in FORECASTS.values()]))


@pytest.mark.parametrize(
    ("hub", "observed", "message"),
    [
        (HUB, None, "no observations to learn from"),
        (pd.concat([HUB[:1], HUB]), OBSERVED, "line 3 repeats"),
        (HUB.assign(output_type_id=HUB["output_type_id"] * 100), OBSERVED, "no level above 0"),
        (HUB.drop(columns="model_id"), OBSERVED, 'no column "model_id"'),
        (HUB.assign(notes=HUB["model_id"]), OBSERVED, "give --drop"),
        (JOINED.assign(notes=JOINED["model_id"]), None, "no two models share"),
        (HUB, OBSERVED.assign(location=["CA", "USA"] * 9), "no observation for any forecast"),
        (HUB, OBSERVED[::2].drop(columns="location"), 'needs a column "location"'),
        (HUB, pd.concat([OBSERVED, OBSERVED.assign(observation=1)]), "line 20 has another"),
    ],
)
def test_what_is_in_doubt_is_refused(combine, hub, observed, message):
    assert message in combine(hub, observed, status=1)


def test_a_metric_scores_the_combined_quantiles(run, combine, wanted):
    assert "does not judge quantiles" in combine(JOINED, options="--metric mae", status=1)
    found = json.loads(run("combine hub.csv --metric crps --json").stdout)["evaluation"][0]
    crps, y = cb.metric("crps"), TRUTH[:ROUNDS].ravel()
    quantiles = crps.among(wanted.reshape(2, -1, 3)[0], LEVELS)
    assert found["crps"] == pytest.approx(crps.scores(y, quantiles).mean())
    assert found["median_crps"] != found["crps"]


def test_a_metric_scores_a_table_with_a_column_for_each_forecaster(run):
    pd.DataFrame({"a": [1, 5, 2], "b": [3, 1, 2], "y": [1, 3, 4]}).to_csv("wide.csv", index=False)
    command = "combine wide.csv --target y --combiner mean --metric mae"
    assert json.loads(run(f"{command} --json").stdout)["evaluation"][0]["mae"] == pytest.approx(1)
    assert "mae" in run(f"{command} --out filled.csv").stdout
