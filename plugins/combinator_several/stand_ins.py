"""What acts for a `Regressor` or a `Classifier` that was given several targets."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

import combinator.plugin as cb
from combinator_several.fitting import dealt, fit_alone, together
from combinator_several.model import Together, as_fitted
from combinator_several.target import Several


def _stacked(answers: dict[str, Any]) -> cb.Array:
    """With the targets on the second axis. Labels of different types each keep their own."""
    is_mixed = len({own.dtype.kind for own in answers.values()}) > 1
    return np.stack([own.astype(object) if is_mixed else own for own in answers.values()], axis=1)


def _listed(answers: dict[str, Any]) -> list[Any]:
    return list(answers.values())


def _side_by_side(answers: dict[str, Any]) -> pd.DataFrame:
    return pd.concat(answers, axis=1, names=["target"])


# How the targets' own answers are put together, by the name of the method or property.
GATHERED: dict[str, Callable[[dict[str, Any]], Any]] = {
    "predict_interval": _stacked,
    "predict_quantiles": _stacked,
    "predict_set": _listed,
    "predict_members": _side_by_side,
    "classes_": _listed,
    "positive_": _listed,
    "weights_": dict,
    "held_out_": _side_by_side,
}


class ForSeveral(cb.StandIn):
    """What values and labels have in common."""

    kind: Several

    def problems(self, data: cb.Data) -> dict[str, cb.Data]:
        assert isinstance(data.target, Several)
        return data.target.problems(data)

    def fit(self, learner: cb.Learner, training: cb.Training, context: cb.Context) -> cb.Fitted:
        data = dealt(cb.ordered_by(learner, training.data), context)
        # An early fold may have no rows of some target.
        problems = {
            name: self.estimator.settled(training._replace(data=own)).data
            for name, own in self.problems(data).items()
            if len(own)
        }
        alone = fit_alone(learner, problems, context)
        results = {
            name: self.estimator.result_of(fitted, training._replace(data=problems[name]), context)
            for name, fitted in alone.items()
        }
        model = together(results, data, problems, context)
        return as_fitted(model, next(iter(alone.values())), data.target.prediction)

    def models(self, fitted: cb.Fitted) -> dict[str, cb.Fitted]:
        return {name: fitted.model.of(name) for name in fitted.model.results}

    def estimators(self) -> dict[str, Any]:
        whole, model = self.estimator.fitted_result(), self._model
        keys = "schema", "index", "roles", "reading", "column_profile"
        shared = {key: getattr(whole, key) for key in keys}
        return {
            name: copy.copy(self.estimator).adopt(
                attrs.evolve(result, fitted=model.of(name), target=name, **shared)
            )
            for name, result in model.results.items()
        }

    def outcomes(self, y: Any) -> dict[str, Any]:
        names = list(self.kind.kinds)
        cells = cb.read_columns("y", y, None, len(names))
        given = [str(label) for label in cells]
        if set(given) == set(names):
            cells = cells.iloc[:, [given.index(name) for name in names]]
        elif self.estimator.fitted_result().target_columns and isinstance(cells.columns[0], str):
            raise cb.DataError(f"y has the columns {given}, but the fit had {names}.")
        return {name: cells.iloc[:, position] for position, name in enumerate(names)}

    def narrowed(self, of: Any) -> tuple[Any, Any]:
        choices = self.kind.entries | {name: (name, None) for name in self.kind.kinds}
        if of is None or str(of) not in choices:
            problem = "name one of the targets." if of is None else f"there is no target {of!r}."
            raise cb.SpecError(f"{problem} {cb.suggest(str(of), choices)}", "of")
        name, label = choices[str(of)]
        return self.estimators()[name], label

    def answer(self, name: str, /, *arguments: Any, **named: Any) -> Any:
        if name in GATHERED:
            return GATHERED[name](self._each(name, *arguments, **named))
        if name.startswith("staged_"):
            raise cb.SpecError("each target has stages of its own. Ask one of estimators_.")
        return getattr(self, name)(*arguments, **named)

    @property
    def _model(self) -> Together:
        model: Together = self.estimator.fitted_result().fitted.model
        return model

    def _each(self, method: str, /, *arguments: Any, **named: Any) -> dict[str, Any]:
        answers = {}
        with cb.warning_once():
            for name, own in self.estimators().items():
                with cb.about_target(name):
                    found = getattr(own, method)
                    answers[name] = found(*arguments, **named) if callable(found) else found
        return answers

    def _scored(self, y: Any, predicted: cb.Array, weight: Any) -> tuple[Mapping[str, Any], Any]:
        """The outcomes and the weights of the rows that were predicted."""
        outcomes = self.outcomes(y)
        weight = np.ones(len(predicted)) if weight is None else np.asarray(weight, float)
        for name, own in ("y", next(iter(outcomes.values()))), ("sample_weight", weight):
            if len(own) != len(predicted):
                raise cb.DataError(f"{name} has {len(own)} rows, but X has {len(predicted)}.")
        if not any(weight[cells.notna()].any() for cells in outcomes.values()):
            raise cb.DataError("y is missing in every row that has any weight.")
        return outcomes, weight


class ForValues(ForSeveral):
    """Acts for a `Regressor`."""

    def predict(self, X: Any) -> cb.Floats:
        predictions: cb.Floats = self.estimator.predict_raw(X)
        return predictions

    def held_out_prediction_(self) -> cb.Array:
        return _stacked(self._each("held_out_prediction_"))

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
        """The mean of the targets' R², each on the rows that have it."""
        outcomes, weight = self._scored(y, predicted := self.predict(X), sample_weight)
        scores = [
            r2_score(cells[rows], own[rows], sample_weight=weight[rows])
            for cells, own in zip(outcomes.values(), predicted.T, strict=True)
            if (rows := cells.notna().to_numpy() & (weight > 0)).any()
        ]
        return float(np.mean(scores))


class ForLabels(ForSeveral):
    """Acts for a `Classifier`."""

    def predict(self, X: Any) -> cb.Array:
        """Each target decides for itself, since it may have costs or a rule of its own."""
        corrected, labels = self._model.corrections, {}
        with cb.warning_once():
            said = self.kind.divided(self.estimator.predict_raw(X)) if corrected else {}
            for name, own in self.estimators().items():
                if name in corrected:
                    kind = self.kind.kinds[name]
                    rule = own.decision_rule(kind) or kind.prediction.decide
                    labels[name] = kind.names[rule(said[name])]
                else:
                    labels[name] = own.predict(X)
        return _stacked(labels)

    def predict_proba(self, X: Any) -> list[cb.Floats]:
        return _listed(self.kind.divided(self.estimator.predict_raw(X)))

    def held_out_prediction_(self) -> list[cb.Floats]:
        return _listed(self._each("held_out_prediction_"))

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
        """As in scikit-learn, the share of rows whose labels are all right, if they are known."""
        outcomes, weight = self._scored(y, predicted := self.predict(X), sample_weight)
        for (name, own), first in zip(outcomes.items(), predicted[0], strict=True):
            if any(isinstance(label, str) != isinstance(first, str) for label in own.dropna()):
                raise cb.DataError(
                    f'y and the fit differ in whether the labels of "{name}" are text. Give them '
                    "as they were at fit."
                )
        cells = pd.DataFrame(outcomes)
        is_known = cells.notna().to_numpy()
        is_wrong = is_known & (cells.astype(object).where(is_known, None).to_numpy() != predicted)
        return float(np.average(~is_wrong.any(axis=1), weights=weight * is_known.any(axis=1)))
