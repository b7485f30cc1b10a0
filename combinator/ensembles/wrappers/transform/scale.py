"""A scale for the target, and the way back from it to a mean or a quantile."""

from typing import Literal, Self, TypeAlias, get_args

import attrs
import numpy as np
from scipy.special import logsumexp

from combinator.arrays import Array, Floats
from combinator.contracts.exporting import Traced
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.ensembles.wrappers.change import Change, Changing
from combinator.ensembles.wrappers.transform.correction import Correction
from combinator.errors import DataError, Place

Name: TypeAlias = Literal["none", "sqrt", "log", "log1p"]


@attrs.frozen
class Scale(Change):
    """A mean is the plain inverse of a prediction plus `shift`, with `lift` added to that.

    unit : what counts as 1 for "log1p".
    floor : the least that a prediction or a bound may be under "log1p".
    correction : each row's own factor for its mean above the floor, if rows differ.
    """

    stored_name = "combinator.Scale"

    name: Name
    unit: float = 1.0
    floor: float = 0.0
    shift: float = 0.0
    lift: float = 0.0
    correction: Correction | None = None

    @classmethod
    def for_target(cls, name: Name, data: Data) -> Self:
        """The named scale. It refuses a target that is outside its range."""
        y = data.y
        if name != "none":
            wanted, is_inside = {
                "sqrt": ("0 or more", y >= 0),
                "log": ("above 0", y > 0),
                "log1p": ("above -1", y > -1),
            }[name]
            if not is_inside.all():
                row = int(is_inside.argmin())
                other = "log1p" if y.min() == 0 else "auto"
                problem = (
                    f': target = "{name}" needs values that are {wanted}, but this one is '
                    f'{y[row]:g}. Correct the row, or set target = "{other}".'
                )
                raise DataError([Place("y", row=int(data.origin[row])), problem])
        return cls(name, floor=-1.0 if y.min() < 0 else 0.0)

    @classmethod
    def candidates(cls, y: Array) -> list[Self]:
        """Those that suit the target, mildest first. None depends on the target's units."""
        if y.min() < 0 or np.ptp(y) == 0:
            return [cls("none")]
        logarithm = cls("log") if y.min() > 0 else cls("log1p", unit=float(y[y > 0].min()))
        return [cls("none"), cls("sqrt"), logarithm]

    def target(self, y: Array) -> Array:
        match self.name:
            case "sqrt":
                return np.asarray(np.sqrt(y))
            case "log":
                return np.asarray(np.log(y))
            case "log1p":
                return np.asarray(np.log1p(y / self.unit))
        return y

    def for_rows(self, x: Features | Traced) -> Changing:
        return self if self.correction is None else _Corrected(self, self.correction, x)

    def output(self, values: Floats) -> Floats:
        return self.output_quantiles(values + self.shift) + self.lift

    def output_quantiles(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):  # the guard on every model's predictions names the row
            match self.name:
                case "sqrt":
                    return np.square(np.maximum(values, 0))
                case "log":
                    return np.exp(values)
                case "log1p":
                    return np.maximum(self.unit * np.expm1(values), self.floor)
        return values

    def smeared(self, errors: Floats, weight: Floats) -> Self:
        """With an output that averages the inverse of a prediction plus each error (Duan 1983)."""
        if self.name == "none":
            return self
        shares = weight / weight.sum()
        if self.name == "sqrt":
            mean = float(shares @ errors)
            return attrs.evolve(self, shift=mean, lift=float(shares @ np.square(errors - mean)))
        return attrs.evolve(self, shift=float(logsumexp(errors, b=shares)))

    def validate(self) -> None:
        numbers = [self.unit, self.floor, self.shift, self.lift]
        if self.name not in get_args(Name) or not np.isfinite(numbers).all() or self.unit <= 0:
            raise ValueError("a target's scale must have a known name and finite numbers")


@attrs.frozen(eq=False)
class _Corrected(Changing):
    """A scale's way back for the rows `x`."""

    scale: Scale
    correction: Correction
    x: Features | Traced

    def output(self, values: Floats) -> Floats:
        floor = self.scale.floor
        with np.errstate(over="ignore"):
            return floor + (self.scale.output(values) - floor) * self.correction.factors(
                values, self.x
            )

    def output_quantiles(self, values: Floats) -> Floats:
        return self.scale.output_quantiles(values)
