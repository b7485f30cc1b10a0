"""Cox's proportional hazards."""

import attrs
import numpy as np
import pandas as pd
from scipy import special

import combinator.plugin as cb
from combinator_survival.baseline import Baseline
from combinator_survival.cox_solver import choose_penalty, independent_columns, solve
from combinator_survival.partial_likelihood import WIDEST_GAP, RiskSets

# With fewer groups that have an event, a sandwich's standard errors are too small.
FEWEST_GROUPS = 20
MOST_LEVERAGE = 0.75
# A coefficient on a standardised column with a standard error above this has no finite optimum.
UNBOUNDED = 100.0


@attrs.frozen(eq=False)
class CoxModel(cb.Model, cb.Exports):
    """
    coefficients, centre : (columns,) in the columns' own units.
    reach : (2, columns) the ends beyond which a cell counts as the end itself.
    penalty : the one given or chosen, on standardised columns.
    standard_errors : (columns,), NaN where a coefficient has none; or None if none is valid.
    degrees : of Student's t, by which they are judged; None for the normal distribution.
    """

    names: tuple[str, ...]
    coefficients: cb.Floats
    centre: cb.Floats
    reach: cb.Floats
    baseline: Baseline
    penalty: float
    standard_errors: cb.Floats | None = None
    degrees: float | None = None

    def predict(self, x: cb.Features) -> cb.Floats:
        values = np.minimum(np.maximum(x.values, self.reach[0]), self.reach[1])
        return self.baseline.predictions((values - self.centre) @ self.coefficients)

    def summary(self) -> pd.DataFrame:
        """A row for each column. `lower` and `upper` bound the hazard ratio at a level of 95%."""
        table = pd.DataFrame(
            {"coefficient": self.coefficients}, index=pd.Index(self.names, name="column")
        )
        with np.errstate(over="ignore"):  # a column in tiny units has a huge coefficient
            table["hazard_ratio"] = np.exp(self.coefficients)
            if (errors := self.standard_errors) is not None:
                degrees = self.degrees or np.inf
                margin = special.stdtrit(degrees, 0.975) * errors
                table["standard_error"] = errors
                table["lower"] = np.exp(self.coefficients - margin)
                table["upper"] = np.exp(self.coefficients + margin)
                table["p_value"] = 2 * special.stdtr(degrees, -np.abs(self.coefficients) / errors)
        return table


@attrs.frozen
class Cox(cb.Learner):
    """Proportional hazards, with a ridge penalty and Efron's rule for tied times.

    `summary()` gives each column's coefficient and hazard ratio for one of its own units. With
    `penalty=0` a column's first level is the reference, and there are standard errors, 95%
    intervals and p-values. Weights or groups make those robust ones (Lin and Wei 1989). None are
    given with `time`, or for under 20 groups with an event.

    Parameters
    ----------
    penalty : float, optional
        Multiplies half the sum of the squared coefficients of standardised columns, which is taken
        from the log partial likelihood. By default it is chosen on five folds of the training rows.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[1], [0], [1], [0], [0]], [[1, 1], [2, 1], [3, 1], [4, 0], [5, 1]]
    >>> model = cb.Survival(cb.learner("cox", penalty=0)).fit(X, y)
    >>> model.summary()["hazard_ratio"].round(2).tolist()
    [4.22]
    """

    penalty: cb.NonNegative | None = None

    traits = cb.Traits(tasks=("survival",), weights=True)

    def fit(self, data: cb.Data, context: cb.Context) -> CoxModel:
        design, centre, factor = _standardised(data.x.values, data.unit_weight)
        sets = RiskSets(data.y, data.unit_weight)
        errors, degrees = None, None
        if self.penalty == 0:
            penalty, kept = 0.0, independent_columns(design)
            coefficients = np.zeros(len(factor))
            coefficients[kept] = solve(sets, design[:, kept], 0.0, context)
            errors, degrees = _standard_errors(data, sets, design, coefficients, kept)
        else:
            # The fit lies in the span of the rows, which in a wide table is the smaller space.
            axes = np.linalg.qr(design.T)[0] if len(factor) > len(data) else None
            own = design if axes is None else design @ axes
            penalty = self.penalty or choose_penalty(own, data, context)
            coefficients = solve(sets, own, penalty, context)
            coefficients = coefficients if axes is None else axes @ coefficients
        widest = (-np.finfo(float).max, np.finfo(float).max)
        return CoxModel(
            tuple(data.x.names),
            coefficients * factor,
            centre,
            np.array([column.reach or widest for column in data.x.columns]).reshape(-1, 2).T,
            Baseline.of(data, design @ coefficients),
            penalty,
            None if errors is None else errors * factor,
            degrees,
        )


def _standardised(values: cb.Floats, weight: cb.Floats) -> tuple[cb.Floats, cb.Floats, cb.Floats]:
    """(values − centre) × factor, then the centre and the factor, which is 0 for a constant."""
    low, high = values.min(axis=0), values.max(axis=0)
    varies = high - low > 4 * np.finfo(float).eps * np.maximum(high, -low)
    # Going by way of the unit interval keeps squares in range.
    span, share = np.where(varies, high - low, np.inf), weight / weight.sum()
    design = (values - low) / span
    design -= (mean := share @ design)
    design /= (spread := np.where(varies, np.sqrt(share @ design**2), 1.0))
    return design, low + mean * (high - low), 1 / (span * spread)


def _standard_errors(
    data: cb.Data, sets: RiskSets, design: cb.Floats, coefficients: cb.Floats, kept: cb.Ints
) -> tuple[cb.Floats | None, float | None]:
    """Those of an unpenalised fit of the `kept` columns, and their degrees of freedom."""
    fit, design = sets.under(design @ coefficients), design[:, kept]
    inverse = np.linalg.inv(fit.derivatives(design)[1] + 1e-9 * np.eye(len(kept)))
    variances, degrees = inverse.diagonal(), None
    is_unbounded = np.abs(variances) > UNBOUNDED**2
    if fit.scores.min() < -WIDEST_GAP / 2:  # a perfect order drives the scores ever further apart
        is_unbounded[np.abs(coefficients[kept]).argmax()] = True
    if is_unbounded.any() and len(sets.events):
        cb.warn(
            f'Without a penalty, "cox" has no finite estimate for '
            f'"{data.x.names[kept[is_unbounded.argmax()]]}": it tells the order of the events '
            "perfectly, they are too few, or other columns all but imply it. "
            "Leave penalty unset, or drop the column."
        )
    clusters = data.clusters
    if data.time is not None:
        return None, None
    if data.is_weighted or clusters is not None:
        codes = np.arange(len(data)) if clusters is None else clusters
        if (count := len(np.unique(codes[sets.events]))) < FEWEST_GROUPS:
            return None, None
        pulls, leverage = np.zeros((2, codes.max() + 1, len(kept)))
        np.add.at(pulls, codes, sets.weight[:, None] * fit.score_residuals(design))
        # A group draws the fit towards itself. As in a jackknife, its pull is raised for that.
        information = (sets.weight * fit.expected())[:, None] * design * (design @ inverse)
        np.add.at(leverage, codes, information)
        leverage = (leverage / leverage.sum(axis=0)).clip(0, MOST_LEVERAGE)
        degrees = float(max(count - len(kept), 1))
        variances = np.square(pulls @ inverse / (1 - leverage)).sum(axis=0)
    errors = np.full(len(coefficients), np.nan)
    errors[kept] = np.sqrt(np.where(is_unbounded, np.nan, variances))
    return errors, degrees
