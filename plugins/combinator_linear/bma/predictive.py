"""The posterior predictive distribution: for each row, a mixture of Student's t."""

import attrs
import numpy as np
from scipy import special, stats

import combinator.plugin as cb

MOST_STEPS = 100
# As a share of the components' scale. Newton's last step squares it.
TOLERANCE = 1e-5


@attrs.frozen(eq=False)
class Predictive:
    """weights : (models,). location, scale : (rows, models)."""

    weights: cb.Floats
    location: cb.Floats
    scale: cb.Floats
    degrees: int

    def cdf(self, y: cb.Floats) -> cb.Floats:
        return np.asarray(special.stdtr(self.degrees, self._standard(y)) @ self.weights)

    def density(self, y: cb.Floats) -> cb.Floats:
        shape = (1 + self._standard(y) ** 2 / self.degrees) ** (-(self.degrees + 1) / 2)
        return np.asarray(stats.t.pdf(0, self.degrees) * (shape / self.scale) @ self.weights)

    def quantile(self, level: float) -> cb.Floats:
        """(rows,) by Newton's method, bisecting whenever a step would leave the bracket."""
        own = self.location + self.scale * special.stdtrit(self.degrees, level)
        low, high, point = own.min(axis=1), own.max(axis=1), own @ self.weights
        rows = np.flatnonzero(low < high)
        for _ in range(MOST_STEPS):
            if not len(rows):
                break
            part = attrs.evolve(self, location=self.location[rows], scale=self.scale[rows])
            at = point[rows]
            excess = part.cdf(at) - level
            low[rows] = np.where(excess < 0, at, low[rows])
            high[rows] = np.where(excess > 0, at, high[rows])
            with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
                newton = at - excess / part.density(at)
            inside = (low[rows] <= newton) & (newton <= high[rows])
            point[rows] = np.where(inside, newton, (low[rows] + high[rows]) / 2)
            rows = rows[np.abs(point[rows] - at) > TOLERANCE * part.scale.min(axis=1)]
        return np.asarray(point)

    def at(self, scores: cb.Floats) -> cb.Floats:
        """(rows, scores): the mixture's mean plus so many of its scales."""
        mean = (self.location @ self.weights)[:, None]
        variance = (self.scale**2 + (self.location - mean) ** 2) @ self.weights
        return np.asarray(mean + np.outer(np.sqrt(variance), scores))

    def _standard(self, y: cb.Floats) -> cb.Floats:
        return (y[:, None] - self.location) / self.scale
