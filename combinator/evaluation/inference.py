"""Standard errors and tests for a mean of losses."""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg, special

from combinator.arrays import Floats, Ints
from combinator.data.dataset import Data

# The share of a series' variance that its slow waves may miss, if it is autoregressive.
TOLERATED_BIAS = 0.08
LEAST_WAVES = 2
MOST_WAVES = 100
# What the square of skew adds to 1 / freedom, which is twice the term in the Edgeworth expansion of
# a 95% interval, since the samples that miss show too little of their skew.
COST_OF_SKEW = 2.0
HARMLESS_SKEW = 0.25


class Estimate(NamedTuple):
    """A figure whose error, divided by `se`, follows Student's t with `freedom` degrees.

    skew : that of the figure's own distribution, from −1 to 1.
    """

    mean: float
    se: float
    freedom: float
    skew: float = 0.0

    @property
    def statistic(self) -> float:
        with np.errstate(divide="ignore"):
            return float(np.divide(self.mean, self.se)) if self.mean else 0.0

    @property
    def p_value(self) -> float:
        """Two-sided, against a mean of 0.

        A sample that lacks the long tail of its losses has both a wrong mean and a small error.
        The transformation of Hall (1992) allows for that, and is used where it asks for more.
        """
        size, skew = min(abs(self.statistic), 1e50), self.skew * np.sign(self.mean)
        transformed = size + skew * size**2 / 3 + skew**2 * size**3 / 27 + skew / 6
        return float(2 * special.stdtr(self.freedom, -np.clip(transformed, 0, size)))

    @property
    def difference_se(self) -> float:
        """Widened where it is itself uncertain, so that two of them make a 95% interval."""
        return float(self.se * max(1.0, special.stdtrit(self.freedom, 0.975) / 2))

    @property
    def figure_se(self) -> float:
        """`difference_se` for a figure with one long tail. Few rows then decide its error."""
        cost = COST_OF_SKEW * max(0.0, self.skew**2 - HARMLESS_SKEW**2)
        freedom = max(min(self.freedom, 2.0), 1 / (1 / self.freedom + cost))
        return self._replace(freedom=freedom).difference_se

    def widened(self, factor: float) -> "Estimate":
        return self._replace(se=self.se * factor)


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def mean_of(values: Floats, data: Data, horizon: int | None = None) -> Estimate:
    """The weighted mean of a value for each row, allowing for the rows' groups and periods.

    horizon : as the user stated it.
    """
    weight = data.unit_weight
    if data.time is None:
        return clustered_mean(values, weight, data.units)
    by_period = serial_mean(values, weight, data.time, data.gap, horizon)
    if (groups := data.clusters) is None or not groups.any() or not by_period.se > 0:
        return by_period
    by_group = clustered_mean(values, weight, groups)
    # Chance alone puts either error a little above the part that they share.
    shared = _within_groups(values, weight, groups, data.time, data.gap)
    slack = 1 + 0.5 * np.sqrt(2 / min(by_group.freedom, by_period.freedom))
    return _two_way(by_group, by_period, shared * np.sqrt(slack))


def clustered_mean(values: Floats, weight: Floats, clusters: Ints) -> Estimate:
    """A weighted mean with its sandwich error, as if clusters were drawn independently.

    A heavy cluster draws the mean towards itself, and a few of them leave little to estimate the
    error from. Both are allowed for.
    """
    mean, shares, influences = _block_influences(values, weight, clusters)
    if len(influences) < 2:
        return UNKNOWN._replace(mean=mean)
    se = float(linalg.norm(influences, check_finite=False))
    return Estimate(mean, se, _degrees_of_freedom(shares), _skew_of(influences))


def serial_mean(
    values: Floats, weight: Floats, time: Ints, gap: int = 0, horizon: int | None = None
) -> Estimate:
    """A weighted mean of rows that are correlated within a period, and from one to the next.

    The error comes from the slowest cosine waves of the periods' totals (Lazarus, Lewis, Stock and
    Watson 2018). If the totals show no correlation beyond a stated `horizon`, it is that of
    Diebold and Mariano.
    """
    mean, shares, influences = _block_influences(values, weight, time)
    count = len(influences)
    if count <= max(gap + 1, horizon or 1):
        return UNKNOWN._replace(mean=mean)
    if not 0 < (unit := np.abs(influences).max()) < np.inf:
        return Estimate(mean, float(unit), count - 1)
    series = influences / unit  # losses may be squares, whose own squares leave the floats
    unevenness = 1 / _degrees_of_freedom(shares) - 1 / (count - 1)
    if horizon and not _persists_beyond(series, horizon):
        se = unit * np.sqrt(count * (count - 1)) * diebold_mariano(series, horizon).se
        return Estimate(mean, float(se), 1 / (1 / (count - 1) + unevenness))
    waves = fft.dct(series, norm="ortho")[1 : 1 + _count_waves(series, gap)]
    se = unit * np.sqrt((count - 1) * np.mean(np.square(waves)))
    return Estimate(mean, float(se), 1 / (1 / len(waves) + unevenness), _skew_of(influences))


def _two_way(by_group: Estimate, by_period: Estimate, shared_se: float) -> Estimate:
    """The better known of two errors, and what the other holds beyond the part that they share."""
    base, other = sorted((by_group, by_period), key=lambda each: -each.freedom)
    unit = max(base.se, other.se)
    own = (base.se / unit) ** 2
    added = max(0.0, (other.se / unit) ** 2 - (shared_se / unit) ** 2)
    if not added:
        return base
    freedom = (own + added) ** 2 / (own**2 / base.freedom + added**2 / other.freedom)
    return base._replace(se=float(unit * np.sqrt(own + added)), freedom=min(freedom, base.freedom))


def diebold_mariano(series: Floats, horizon: int = 1, bartlett: bool = False) -> Estimate:
    """The mean of a series that is correlated over `horizon` − 1 lags.

    The error has the small-sample correction of Harvey, Leybourne and Newbold (1997).
    """
    count, mean = len(series), float(series.mean())
    centred, lags = series - mean, np.arange(1, horizon)
    covariances = np.array([centred[lag:] @ centred[:-lag] for lag in lags])
    total = centred @ centred + 2 * np.sum(covariances * (1 - bartlett * lags / horizon))
    if total <= 0 and not bartlett:  # Bartlett's weights cannot give a negative variance
        return diebold_mariano(series, horizon, bartlett=True)
    correction = (count + 1 - 2 * horizon + horizon * (horizon - 1) / count) / count
    return Estimate(mean, float(np.sqrt(max(total, 0) / correction) / count), count - 1)


def _block_influences(values: Floats, weight: Floats, blocks: Ints) -> tuple[float, Floats, Floats]:
    """The mean, each block's share of the weight, and how far each block moves the mean."""
    mean, codes = float(np.average(values, weights=weight)), _codes(blocks)
    shares = np.bincount(codes, weight) / weight.sum()
    influences = np.bincount(codes, weight * (values - mean)) / weight.sum()
    # This much of the variance of a block's own mean is left, once the overall mean is taken off.
    left = np.maximum(1 - 2 * shares + shares @ shares, 1e-12)
    return mean, shares, influences / np.sqrt(left)


def _codes(blocks: Ints) -> Ints:
    return np.unique(blocks, return_inverse=True)[1]


def _degrees_of_freedom(shares: Floats) -> float:
    """Kish's effective number of blocks, less one."""
    return max(1.0, float(1 / (shares @ shares)) - 1)


def _skew_of(influences: Floats) -> float:
    length = linalg.norm(influences, check_finite=False)
    return float(np.sum((influences / length) ** 3)) if 0 < length < np.inf else 0.0


def _correlation(series: Floats, lag: int) -> float:
    return float(series[lag:] @ series[:-lag] / (series @ series))


def _persists_beyond(series: Floats, horizon: int) -> bool:
    """Whether the correlation at that lag passes Bartlett's standard error."""
    within = sum(_correlation(series, lag) ** 2 for lag in range(1, horizon))
    return bool(_correlation(series, horizon) > np.sqrt((1 + 2 * within) / len(series)))


def _count_waves(series: Floats, gap: int) -> int:
    """How many cosines are slow beside the series' memory, and beside the gap."""
    count = len(series)
    most = min(count ** (2 / 3), count / (gap + 1), MOST_WAVES)
    # Noise can hide a long memory from neighbouring periods, so runs of them are tried too.
    for length in (1, 4, 16):
        if (runs := count // length) >= 12 or length == 1:
            totals = series[: runs * length].reshape(runs, length).sum(axis=1)
            found = _correlation(totals, 1) if totals.any() else 0.0
            memory = np.clip(found + (1 + 3 * found) / runs, 1e-3, 1)
            most = min(most, runs * (1 - memory) / np.pi * np.sqrt(3 * TOLERATED_BIAS / memory))
    return min(max(LEAST_WAVES, round(most)), count - 1)


def _within_groups(values: Floats, weight: Floats, groups: Ints, time: Ints, gap: int) -> float:
    """The error of `serial_mean` if groups were independent. Both ways of clustering count it."""
    influences = weight * (values - np.average(values, weights=weight)) / weight.sum()
    periods = _codes(time)
    series = np.bincount(periods, influences)
    count = _count_waves(series / np.abs(series).max(), gap)
    angles = np.pi * (np.arange(len(series)) + 0.5) / len(series)
    sizes = [
        linalg.norm(np.bincount(groups, influences * np.cos(wave * angles)[periods]))
        for wave in range(1, count + 1)
    ]
    return float(linalg.norm(sizes) * np.sqrt(2 / count))
