"""How closely a fit keeps to its time limit, and how good its model is."""

from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error

import combinator as cb
from combinator.engine.execution import clock

ROWS = 50_000


def main():
    X, y = make_friedman1(ROWS + 5_000, n_features=20, noise=1.0, random_state=0)
    for limit in (2, 8, 30):
        began = clock.now()
        model = cb.Regressor(random_state=0, time_limit=limit).fit(X[:ROWS], y[:ROWS])
        share = (clock.now() - began) / limit
        error = root_mean_squared_error(y[ROWS:], model.predict(X[ROWS:]))
        print(f"limit {limit:2} s  took {share:.2f} of it  RMSE {error:.2f}", flush=True)


if __name__ == "__main__":
    main()
