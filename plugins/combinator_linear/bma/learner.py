"""The learner `linear_bma`."""

from collections.abc import Mapping
from typing import Annotated, Literal

import attrs
import numpy as np
from scipy import special

import combinator.plugin as cb
from combinator_linear.bma import priors
from combinator_linear.bma.design import Design, design_of
from combinator_linear.bma.discounting import discounted, without_copies
from combinator_linear.bma.logistic.model import AveragedLogits
from combinator_linear.bma.model import AveragedModel
from combinator_linear.bma.posterior import RULES, Posterior, Space

MOST_ENCODED_COLUMNS = 2000
MOST_ENUMERATED, MOST_ENUMERATED_LOGITS = 25, 18
MOST_NAMED = 10
# A model has at least this many more rows than regressors, or its variances are not finite.
SPARE_ROWS = 3
ROWS_PER_EXPECTED_COLUMN = 10
WORRYING_ERROR = 0.05
# A mean square less a squared mean cannot give a standard deviation below this share of the mean.
FAINTEST_SD = 1e-4


@attrs.frozen
class LinearBMA(cb.Learner):
    """The average of the linear regressions on all subsets of the columns, under Zellner's prior.

    For two classes the regressions are logistic, and their probabilities are averaged.

    Parameters
    ----------
    g : {"uip", "ric", "bric", "hyper", "ebl", "bic"} or float, default "uip"
        Zellner's g. "uip" is the number of rows, "ric" the squared number of regressors, and
        "bric" the larger of the two. "hyper" averages over g under the hyper-g prior with a = 3,
        and "ebl" gives each model the g under which it is likeliest. "bic" weighs each model
        by exp(−BIC / 2), and does not shrink its slopes.
    prior : {"auto", "uniform", "binomial", "beta_binomial"}, default "auto"
        The prior over models. Each column is included with probability one half, with a fixed
        probability, or with an unknown one that all share. "auto" is "uniform" if the rows can fit
        all the columns at once, and otherwise expects one regressor for every ten rows.
    prior_size : float, optional
        How many columns "binomial" or "beta_binomial" expects besides those in `always`. By
        default, half.
    always : sequence of str or int, optional
        Columns that are in every model, by name or position.
    method : {"auto", "enumerate", "sample"}, default "auto"
        "auto" enumerates the models while that is quick, and otherwise samples.
    draws : int, default 2_000_000
        The sampler's steps after burn-in, over all chains. For classes, a step fits a model and
        counts as 250 draws.
    prior_inclusion : mapping of str or int to float, optional
        The prior inclusion probabilities of some columns, by name or position. The others keep
        theirs. It does not apply with "beta_binomial".

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x, x % 3] for x in range(20)], [x + x % 2 for x in range(20)]
    >>> model = cb.Regressor(cb.learner("linear_bma", g="bric")).fit(X, y)
    >>> model.summary()["inclusion"].round().to_dict()
    {'x0': 1.0, 'x1': 0.0}
    """

    g: Literal["uip", "ric", "bric", "hyper", "ebl", "bic"] | cb.Positive = "uip"
    prior: Literal["auto", "uniform", "binomial", "beta_binomial"] = "auto"
    prior_size: cb.Positive | None = None
    always: tuple[str | int, ...] = ()
    method: Literal["auto", "enumerate", "sample"] = "auto"
    draws: Annotated[int, cb.Bounds(1000, 1_000_000_000)] = 2_000_000
    prior_inclusion: Mapping[str | int, Annotated[float, cb.Bounds(0, 1)]] | None = None

    traits = cb.Traits(weights=True, missing=True, categories=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.prior in ("auto", "uniform") and self.prior_size is not None:
            raise cb.SpecError(
                'it applies only with prior="binomial" or "beta_binomial".', "prior_size"
            )
        if self.prior == "beta_binomial" and self.prior_inclusion:
            raise cb.SpecError(
                'under "beta_binomial" all columns share one probability. Use prior="binomial".',
                "prior_inclusion",
            )

    def check(self, data: cb.Data) -> None:
        if data.n_classes > 2:
            raise cb.SpecError(
                f'"linear_bma" serves two classes, but the target has {data.n_classes:,}. '
                'Set one class against the rest, or use "linear".'
            )
        most = MOST_ENUMERATED_LOGITS if data.n_classes else MOST_ENUMERATED
        count = len(data.x.columns) - sum(p in (0, 1) for p in self._stated(data.x).values())
        if self.method == "enumerate" and count > most:
            raise cb.SpecError(
                f"at most {most} columns can be enumerated, but there are {count}. "
                'Use method="sample", or name some in `always`.',
                "method",
            )
        width = len(cb.encoding(data.x.columns, missing=False, categories=False))
        if width > MOST_ENCODED_COLUMNS:
            raise cb.SpecError(
                f'"linear_bma" takes at most {MOST_ENCODED_COLUMNS:,} columns, counting each level '
                f"of a category, but there are {width:,}. Choose some with `columns` or cb.Select."
            )

    def fit(self, data: cb.Data, context: cb.Context) -> AveragedModel | AveragedLogits:
        stated = self._stated(data.x)
        always, never = ([c for c in stated if stated[c] == certain] for certain in (1, 0))
        fit = self._fit_classes if data.n_classes else self._fit_values
        model = fit(data, stated, always, never, context)
        if model.inclusion_error > WORRYING_ERROR:
            _warn(
                "its chains disagree: an inclusion probability has a standard error above "
                f"{WORRYING_ERROR}. Raise `draws`."
            )
        return model

    def restore(self, state: cb.State) -> AveragedModel | AveragedLogits:
        return AveragedLogits(**state) if "label" in state else AveragedModel(**state)

    def _fit_classes(
        self,
        data: cb.Data,
        stated: Mapping[int, float],
        always: list[int],
        never: list[int],
        context: cb.Context,
    ) -> AveragedLogits:
        from combinator_linear.bma.logistic.averaging import averaged  # numba is slow to import

        # A fold or a bootstrap draw may be separated by chance, which the user cannot mend.
        is_whole = context.is_kept and len(np.unique(data.origin)) == len(data)
        data = without_copies(data)
        design = design_of(data, always, never)
        space = self._space(design, stated)
        model = averaged(
            data, always, design, space, self.method, self.draws, context, names_separation=is_whole
        )
        if names := model.separating:
            listed = ", ".join(f'"{name}"' for name in names[:MOST_NAMED])
            _warn(
                f"the classes are separated by {listed}{', ...' * (len(names) > MOST_NAMED)}: "
                "some rows are predicted without error, so the rows set no limit to those slopes. "
                "A weak prior keeps them finite, and their size is not to be trusted. Check for a "
                "column that gives the answer away, merge rare levels, or use fewer columns."
            )
        return model

    def _fit_values(
        self,
        data: cb.Data,
        stated: Mapping[int, float],
        always: list[int],
        never: list[int],
        context: cb.Context,
    ) -> AveragedModel:
        from combinator_linear.bma import search  # numba is slow to import

        plain = design_of(data, always, never)
        design = discounted(plain, without_copies(data))
        space = self._space(design, stated)
        is_quick = self.method == "auto" and search.is_quick_to_enumerate(space)
        is_exact = is_quick or self.method == "enumerate" or not len(design.candidates)

        def searched(space: Space, context: cb.Context) -> Posterior:
            if is_exact:
                return search.enumerated(space, context)
            return search.sampled(space, self.draws, context)

        if data.is_independent and not data.is_weighted:
            posterior = undiscounted = searched(space, context)
        else:
            # Members' marginal likelihoods compare only on one scale, so a stack discounts them.
            posterior = searched(space, context.child("posterior", 0.5))
            same_models = space._replace(
                correlation=plain.correlation, n_rows=len(data), g=self._g(plain)
            )
            undiscounted = searched(same_models, context.child("evidence", 0.5))
        _, mixture = search.scored(space, posterior.mixture, context)
        method, evidence = "enumerate" if is_exact else "sample", _evidence(plain, undiscounted)
        model = _model(data.x, always, design, space, posterior, method, mixture, evidence)
        model = model.with_skew_of(data) if context.is_kept else model
        if self.g not in RULES:
            return model
        model = attrs.evolve(model, g=self.g)
        is_faint = model.sd < FAINTEST_SD * np.abs(model.coefficients)
        if is_faint.any():
            return attrs.evolve(model, sd=np.where(is_faint, model.mixture_sd(), model.sd))
        return model

    def _stated(self, x: cb.Features) -> dict[int, float]:
        """The prior inclusion probabilities in `always` and `prior_inclusion`, by position."""
        stated = {_position(x, column, "always"): 1.0 for column in self.always}
        for column, probability in (self.prior_inclusion or {}).items():
            position = _position(x, column, "prior_inclusion")
            if stated.setdefault(position, probability) != probability:
                raise cb.SpecError(
                    f'column "{x.names[position]}" is given the probability {probability:g}, but '
                    f"already has {stated[position]:g}, here or from `always`.",
                    "prior_inclusion",
                )
        return stated

    def _space(self, design: Design, stated: Mapping[int, float]) -> Space:
        fixed, width, n_rows = int(design.starts[0]), len(design.regressors), design.n_rows
        if n_rows < (needed := max(fixed, 1) + SPARE_ROWS):
            reason = f" for the {fixed} regressors in `always`" if fixed > 1 else ""
            raise cb.DataError(f'"linear_bma" needs {needed} rows{reason}, but has {n_rows}.')
        most = min(width, n_rows - SPARE_ROWS)
        chosen = self._for_shape(len(design.candidates), width - fixed, n_rows - fixed)
        log_prior, log_odds = chosen._log_prior(design.candidates, stated)
        log_mass = priors.log_mass_within(log_prior, log_odds, np.diff(design.starts), most - fixed)
        if log_mass < np.log(0.5):
            advice = 'Use prior="beta_binomial" with a small `prior_size`.'
            if len(log_odds):
                advice = 'Use prior="binomial" with a small `prior_size` and `prior_inclusion`.'
            _warn(
                "its prior favours models with more regressors than the rows can fit, so the "
                f"average may overfit. {advice}"
            )
        log_prior, g = log_prior - log_mass, self._g(design)
        return Space(design.correlation, design.starts, log_prior, log_odds, n_rows, g, most)

    def _for_shape(self, count: int, width: int, n_rows: int) -> "LinearBMA":
        """With "auto" settled, for `count` candidates that have `width` regressors in all."""
        if self.prior != "auto":
            return self
        if width <= n_rows - SPARE_ROWS:
            return self.replace(prior="uniform")
        # The uniform prior would favour models that fit the rows all but exactly.
        return self.replace(
            prior="binomial", prior_size=count * min(n_rows / ROWS_PER_EXPECTED_COLUMN / width, 0.5)
        )

    def _g(self, design: Design) -> float:
        n_rows, width = design.n_rows, len(design.regressors)
        rules = {"uip": n_rows, "ric": width**2, "bric": max(n_rows, width**2), **RULES}
        return float(rules[self.g] if isinstance(self.g, str) else self.g)

    def _log_prior(
        self, candidates: cb.Ints, stated: Mapping[int, float]
    ) -> tuple[cb.Floats, cb.Floats]:
        """`log_prior` and `log_odds`, as in `Space`."""
        count, alike = len(candidates), np.empty(0)
        if not count or (self.prior == "uniform" and not self.prior_inclusion):
            return priors.uniform(count), alike
        size = self.prior_size or count / 2
        if size >= count:
            raise cb.SpecError(
                f"must be below {count}, the number of columns that vary and are not in `always`, "
                f"but is {size:g}.",
                "prior_size",
            )
        if self.prior == "beta_binomial":
            return priors.beta_binomial(count, size), alike
        return priors.binomial(np.array([stated.get(c, size / count) for c in candidates]))


def _position(x: cb.Features, column: str | int, parameter: str) -> int:
    try:
        return x.position(column)
    except cb.SpecError as error:
        raise cb.SpecError(error.message, parameter) from None


def _warn(message: str) -> None:
    cb.warn(f'"linear_bma": {message}')


def _evidence(design: Design, posterior: Posterior) -> cb.Evidence:
    """The parameters are the slopes, the intercept and σ²."""
    if not (length := float(design.length[-1])):
        return cb.Evidence()
    return cb.Evidence(
        n_parameters=float(design.starts[0] + posterior.inclusion @ np.diff(design.starts) + 2),
        log_marginal=posterior.log_total + _log_marginal_of_intercept(length, design.n_rows),
    )


def _log_marginal_of_intercept(length: float, n_rows: int) -> float:
    """Under the prior density 1 / σ² for the intercept and σ², which all models share."""
    half = (n_rows - 1) / 2
    return float(
        special.gammaln(half) - half * (np.log(np.pi) + 2 * np.log(length)) - np.log(n_rows) / 2
    )


def _model(
    x: cb.Features,
    always: list[int],
    design: Design,
    space: Space,
    posterior: Posterior,
    method: str,
    mixture: cb.Array,
    evidence: cb.Evidence,
) -> AveragedModel:
    """The posterior in the table's own columns and units."""
    length = float(design.length[-1])
    (mean, square), unit = posterior.moments, length / design.length[:-1]
    coefficients, sd = np.zeros((2, len(design.sources)))
    coefficients[design.regressors] = unit * mean
    sd[design.regressors] = unit * np.sqrt(np.maximum(square - mean**2, 0))
    inclusion, top = np.zeros(len(x.names)), np.zeros((len(posterior.top), len(x.names)), bool)
    inclusion[always], inclusion[design.candidates] = 1.0, posterior.inclusion
    top[:, always], top[:, design.candidates] = True, posterior.top
    return AveragedModel(
        names=x.encoded().names,
        intercept=float(design.centre[-1] - design.centre[:-1] @ (unit * mean)),
        coefficients=coefficients,
        sd=sd,
        inclusion=inclusion[design.sources],
        method=method,
        inclusion_error=posterior.inclusion_error,
        log_marginal=evidence.log_marginal,
        n_parameters=evidence.n_parameters,
        g=space.g,
        n_rows=space.n_rows,
        columns=x.names,
        top=top,
        top_probabilities=np.exp(posterior.top_scores - posterior.log_total),
        top_log_bayes_factors=posterior.top_scores - space.log_prior_of(posterior.top),
        regressors=design.regressors,
        centre=design.centre,
        length=design.length,
        correlation=design.correlation,
        mixture=mixture,
        mixture_weights=posterior.mixture_weights,
        design_effect=design.design_effect,
    )
