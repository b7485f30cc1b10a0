"""Each NumPy function that can be recorded gives in ONNX Runtime what it gives in NumPy."""

import attrs
import numpy as np
import pytest
from scipy.special import expit

import combinator as cb
from combinator.tools.kit.exported import exported
from combinator_onnx.tensor import FORMULAS, OPERATORS

CELLS = np.r_[np.random.default_rng(0).normal(size=(9, 4)), [[0.5, 2, 2, -1], [np.nan, 1, 0, 3]]]
WEIGHTS = np.arange(12).reshape(4, 3) / 7


@attrs.frozen
class Formula(cb.Model, cb.Exports):
    function: object

    def predict(self, x):
        return self.function(x.values)


def assert_as_numpy(function, cells=CELLS):
    with np.errstate(all="ignore"):
        wanted = function(cells.copy())
    found = exported(Formula(function), "predict", cb.Features.of(cells))
    assert found.shape == wanted.shape
    np.testing.assert_allclose(found, wanted, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("name", [*OPERATORS, *FORMULAS])
def test_an_elementwise_function(name):
    function = getattr(np, name, expit)
    assert_as_numpy(lambda a: function(*[a, a[:, ::-1]][: function.nin]))


def in_place(a):
    b = a * 2
    b += 1
    return np.exp(b, out=b) + a


@pytest.mark.parametrize(
    "function",
    [
        in_place,
        lambda a: a * (1 + 1e-9) @ WEIGHTS / 3,
        lambda a: a[:, None, ::2, None][..., 0][:, 0, [1, 0, 1]],
        lambda a: a.reshape(-1, 2, 2).mT[:, 1] @ [1.0, 2.0],
        lambda a: np.where((a > 0) & ~(a > 1) | np.isnan(a), a > 0.3, a < 0),
        lambda a: (a > 0) + (a > 1),
        lambda a: np.clip(a, [-1, 0, 0, 0], 0.7).round(2).astype(np.float32) + np.zeros(4),
        lambda a: np.stack([a.sum(axis=1), a.mean(axis=-1), (a > 1).any(axis=1)], axis=-1),
        lambda a: np.column_stack([a[:, 1:].min(1), a[:, 1:].argmax(1), np.sort(a[:, 1:])]),
        lambda a: np.searchsorted([-1, 0.5, 2, 2], a) + 10 * np.searchsorted([2], a, "right"),
        lambda a: np.take_along_axis(a, (a > 0).astype(int), 1),
        lambda a: np.einsum("rc,ck->rk", a, WEIGHTS),
    ],
)
def test_a_formula(function):
    assert_as_numpy(function)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a - a.mean(),
        lambda a: a[0],
        lambda a: a[a > 0],
        lambda a: a.T,
        lambda a: a[:, :1] + a[:, 0],
        lambda a: np.where(a[:, :1] > 0, a[:, 0], 0),
        lambda a: np.zeros(len(a)),
        lambda a: a if a[:, 0] > 0 else -a,
        lambda a: np.cumsum(a, axis=1),
        lambda a: np.ones(3),
    ],
)
def test_what_cannot_be_recorded_is_refused(function):
    with pytest.raises(cb.SpecError, match="cannot be exported"):
        exported(Formula(function), "predict", cb.Features.of(CELLS))
