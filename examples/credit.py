"""A credit model from its fit to a shipped file, and a check on what arrives afterwards.

One loan in twenty goes bad, and a missed one costs as much as 15 false alarms. The model is scored
on loans that it has not seen, written up, shrunk and exported. Then a batch arrives whose interest
rates are fractions in place of percentages, and the drift check names that column.
"""

from pathlib import Path

import pandas as pd

import combinator as cb

STACK = cb.Stack(
    {
        "logistic": "linear",
        "forest": cb.Bag(cb.learner("tree", max_features=3, min_leaf=20), size=50),
        "boost": cb.Boost(cb.learner("tree", max_leaves=4), "newton", rounds=50),
    },
    cv=3,
    keep_all=True,
)

if __name__ == "__main__":
    X = pd.read_csv(Path(__file__).with_name("loans.csv"))
    y = X.pop("Class")
    train, test, later = slice(3000), slice(3000, 4000), slice(4000, None)

    model = cb.Classifier(STACK, costs={"bad": 15}, random_state=0).fit(X[train], y[train])
    table = cb.leaderboard(model, X[test], y[test], metrics=["auc", "recall"])
    shown = table[["loss", "p_value", "auc", "recall", "weight", "predict_seconds"]]
    print(f"{table.columns.name}\n{shown.rename_axis(columns=None).round(4).to_string()}")
    Path("credit.html").write_text(cb.report(model, X=X[test], y=y[test]), encoding="utf-8")

    small = cb.shrink(model, X[train], y[train])
    print(f"\nShrunk:\n{small.shrinking_}")
    cb.to_onnx(small, "credit.onnx")

    as_usual = cb.drift(small, X[later])
    in_fractions = cb.drift(small, X[later].assign(int_rate=X["int_rate"] / 100))
    print(f"\nA later batch:\n{as_usual.head(3).to_string()}")
    print(f"\nThe same, with rates as fractions:\n{in_fractions.head(3).to_string()}")
