"""Combine forecasts of US inflation in real time, test them against equal weights, and draw a fan.

Five simple methods forecast the yearly rise in consumer prices, one to four quarters ahead. From
1975 on, each quarter's weights come from the errors that were known when its forecast was made.
The intervals follow the size of recent errors. The script saves a fan chart in the current
folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import combinator as cb

PLOT = "inflation_fan.png"
HORIZONS = range(1, 5)
LEVELS = [0.05, 0.15, 0.3, 0.7, 0.85, 0.95]
LEAST_QUARTERS = 24


def read_economy():
    economy = pd.read_csv(Path(__file__).with_name("us_macro.csv"), index_col="quarter")
    economy.index = pd.PeriodIndex(economy.index, freq="Q")
    return economy.assign(inflation=100 * np.log(economy.cpi).diff(4))


def regression(columns, inflation, ahead):
    """By the quarter that is forecast, least squares on the outcomes that were known in time."""
    X = pd.concat(columns, axis=1, ignore_index=True).dropna()
    X.index += ahead
    past, latest = X.loc[: inflation.index[-1]], X.tail(1)
    fits = cb.combine(
        past,
        inflation[past.index],
        cb.combiner("ols", intercept=True),
        time=past.index,
        gap=ahead - 1,
        start=past.index[LEAST_QUARTERS + ahead - 1],
    )
    return pd.Series([*fits.held_out, *fits.predict(latest)], past.index.append(latest.index))


def forecasts_of(economy, ahead):
    """A column for each method, by the quarter that is forecast."""
    inflation = economy.inflation
    prices = [inflation, 400 * np.log(economy.cpi).diff()]
    made = pd.DataFrame(
        {
            "no change": inflation.shift(ahead, freq="Q"),
            "5-year mean": inflation.rolling(20).mean().shift(ahead, freq="Q"),
            "past prices": regression(prices, inflation, ahead),
            "Phillips curve": regression([*prices, economy.unemp.diff(2)], inflation, ahead),
            "yield curve": regression([*prices, economy.tbond - economy.tbill], inflation, ahead),
        }
    )
    return made.dropna(how="all")


def in_real_time(economy, ahead):
    """The combination, its outcomes, and the forecasts that were made in the last quarter."""
    forecasts = forecasts_of(economy, ahead)
    past = forecasts.loc[: economy.index[-1]]
    combined = cb.combine(
        past,
        economy.inflation[past.index],
        "inverse_mse",
        time=past.index,
        gap=ahead - 1,
        start="1975Q1",
        discount=0.95,
    )
    return combined, economy.inflation[past.index], forecasts.tail(1)


def coverage_by_third(combined, outcomes):
    """How often the 90% intervals held, each as it could be had when its forecast was made."""
    lower, upper = combined.held_out_interval(0.9).T
    held = outcomes.between(lower, upper)[~np.isnan(lower)]
    thirds = pd.qcut(range(len(held)), 3, labels=["first", "second", "last"])
    return held.groupby(thirds, observed=True).mean()


def fan_chart(inflation, fan):
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(inflation.index.to_timestamp(), inflation, color="black", label="actual")
    dates = fan.index.insert(0, inflation.index[-1]).to_timestamp()
    path = {name: [inflation.iloc[-1], *values] for name, values in fan.items()}
    for low, high, colour in zip(
        LEVELS, LEVELS[::-1], ["#d5e4f0", "#a3c4de", "#6fa1c9"], strict=False
    ):
        axes.fill_between(dates, path[low], path[high], color=colour, label=f"{high - low:.0%}")
    axes.plot(dates, path["forecast"], color="black", linestyle="--", label="forecast")
    axes.set(title="US consumer prices", ylabel="% rise over four quarters")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


if __name__ == "__main__":
    economy, tests, quantiles, held = read_economy(), {}, {}, {}
    for ahead in HORIZONS:
        combined, outcomes, latest = in_real_time(economy, ahead)
        scores = cb.evaluate(combined, horizon=ahead)
        tests[ahead] = *scores.loss[["ensemble", "(mean)", "no change"]], scores.p_value["(mean)"]
        held[ahead] = coverage_by_third(combined, outcomes)
        bounds = combined.predict_quantiles(latest, LEVELS)[0]
        quantiles[latest.index[0]] = *combined.predict(latest), *bounds
    table = pd.DataFrame(tests, ["combined", "equal weights", "no change", "p against equal"]).T
    fan = pd.DataFrame(quantiles, ["forecast", *LEVELS]).T
    print("RMSE in points of inflation since 1975, by quarters ahead.\n")
    print(table.to_string(float_format="{:.3f}".format))
    coverage = pd.DataFrame(held).T
    print("\nThe share of outcomes inside the 90% intervals, in each third of the period.\n")
    print(coverage.to_string(float_format="{:.0%}".format))
    fan_chart(economy.inflation["1998":], fan).savefig(PLOT)
    print(f"Saved {PLOT}")
