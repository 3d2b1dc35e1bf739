"""The network: one hidden layer of sines, whose derivatives are closed forms."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..statement.domains import Domain
from ..statement.operators import Expansion
from .corners import CornerFunctions
from .ends import EndFunctions


@dataclass(frozen=True)
class Network:
    """The hidden layer of ``u = Σ aⱼ cos(wⱼ·ξ) + bⱼ sin(wⱼ·ξ)``.

    ``ξ`` is ``x`` on a scale that runs from −1 to 1 across the domain, so ``w`` has no unit.
    A neuron gives two features, so its bias is part of the linear output layer and each mode
    has its own. Singular functions for corners and ends follow as further features.
    """

    frequencies: np.ndarray  # [neuron, axis]: the hidden weights w
    domain: Domain
    singular: tuple[CornerFunctions | EndFunctions, ...] = ()

    @property
    def width(self) -> int:
        return len(self.frequencies)

    @property
    def size(self) -> int:
        """The number of features."""
        return 2 * (self.width + sum(map(len, self.singular)))

    def moved(self, step: np.ndarray) -> "Network":
        return replace(self, frequencies=self.frequencies + step.reshape(self.frequencies.shape))

    def features(self, points: np.ndarray) -> np.ndarray:
        """``[point, feature]``."""
        return self.apply(points, {(0,) * self.domain.dimension: np.ones(len(points))})

    def apply(self, points: np.ndarray, operator: Expansion, axis: int | None = None) -> np.ndarray:
        """A differential operator on each feature, ``[point, feature]``.

        With ``axis``, the derivative of that with respect to each neuron's own weight along
        the axis; the singular functions, which have no weights, are then left out.
        """
        if any(np.iscomplexobj(values) for values in operator.values()):
            real = self.apply(points, {order: c.real for order, c in operator.items()}, axis)
            imaginary = self.apply(points, {order: c.imag for order, c in operator.items()}, axis)
            return real + 1j * imaginary
        # A derivative multiplies exp(i w·x) by i w, and the features are its two parts.
        half_widths, orders = self.domain.half_widths, np.array(list(operator))
        offsets = (points - self.domain.center) / half_widths
        coefficients = np.column_stack([c / np.prod(half_widths**k) for k, c in operator.items()])
        symbol = coefficients @ self._powers(orders)
        waves = np.exp(1j * (offsets @ self.frequencies.T))
        if axis is None:
            singular = [functions.apply(points, operator) for functions in self.singular]
            return np.hstack([symbol * waves, *singular]).view(float)
        lowered = np.maximum(orders - np.eye(self.domain.dimension, dtype=int)[axis], 0)
        change = (coefficients * orders[:, axis]) @ self._powers(lowered)
        return (1j * (change + symbol * offsets[:, [axis]]) * waves).view(float)

    def slopes(self, changes: Callable[[int], np.ndarray], output: np.ndarray) -> np.ndarray:
        """``[row, column, hidden weight]``: the derivative of ``rows @ output[feature, column]``.

        ``changes(axis)`` is what `apply` gives for these rows with that axis.
        """
        pairs = output[: 2 * self.width].T
        by_axis = []
        for axis in range(self.domain.dimension):
            change = changes(axis)[:, None, :]
            by_axis.append(change[..., ::2] * pairs[:, ::2] + change[..., 1::2] * pairs[:, 1::2])
        return np.stack(by_axis, axis=-1).reshape(len(change), len(pairs), -1)

    def _powers(self, orders: np.ndarray) -> np.ndarray:
        """``(i w)^order``, ``[order, neuron]``."""
        turns = np.array([1, 1j, -1, -1j])[orders.sum(axis=1) % 4]
        return turns[:, None] * np.prod(self.frequencies ** orders[:, None], axis=2)
