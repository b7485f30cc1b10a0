"""A stack of four libraries against its own member with the best held-out loss."""

import combinator as cb
from tests.benchmarks.tasks import report_mean, suite


def main():
    ratios = []
    for task in suite():
        X, X_test, y, y_test = task.split()
        members = {
            "forest": cb.Bag(cb.learner("tree", max_features=0.4, min_leaf=2)),
            "sklearn": "sklearn.ExtraTreesClassifier" if task.has_classes else "sklearn.Ridge",
            "xgboost": "xgboost",
            "lightgbm": "lightgbm",
        }
        model = task.estimator(cb.Stack(members, keep_all=True)).fit(X, y)
        best = model.summary()["loss"].drop("ensemble").idxmin()
        alone = task.loss(y_test, model.predict_members(X_test)[best])
        stacked = task.test_loss(model, X_test, y_test)
        ratios.append(stacked / alone)
        print(f"{task.name:10} stack {stacked:.4f}  {best} {alone:.4f}")
    report_mean("test loss, stack / best held-out member", ratios)


if __name__ == "__main__":
    main()
