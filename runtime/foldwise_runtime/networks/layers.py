"""Layers. Values are members by units by rows, and a weight whose first axis is 1 is shared by all members.

`forward` gives a layer's output, and a function that takes that output's gradient, stores those of the layer's own
weights, and gives the gradient of its input.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

# A NumPy array or a PyTorch tensor.
Tensor = Any
Backward = Callable[[Tensor], Tensor]


@dataclass
class Weight:
    value: Tensor
    # Its shares of the step size and of the weight decay.
    rate: float = 1.0
    decay: float = 1.0
    gradient: Tensor = None

    def set_gradient(self, gradient: Tensor) -> None:
        self.gradient[...] = summed_to(self.value, gradient)


def summed_to(value: Tensor, gradient: Tensor) -> Tensor:
    """What all members share gets the sum of their gradients."""
    return gradient if len(value) == len(gradient) else gradient.sum(axis=0, keepdims=True)


@dataclass(frozen=True)
class Mode:
    # NumPy or PyTorch.
    xp: Any = np
    # In training, gives a dropout mask of a shape: 0 for a share of its cells, with a mean of 1.
    mask: Callable[[Any, float], Tensor] | None = None


class Layer(Protocol):
    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]: ...


def weights_of(layer: Layer) -> list[Weight]:
    return [each for each in vars(layer).values() if isinstance(each, Weight)]


@dataclass(frozen=True)
class Linear:
    weight: Weight
    bias: Weight

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        def backward(gradient: Tensor) -> Tensor:
            self.weight.set_gradient(gradient @ x.mT)
            self.bias.set_gradient(gradient.sum(axis=-1, keepdims=True))
            return summed_to(x, self.weight.value.mT @ gradient)

        y = self.weight.value @ x
        y += self.bias.value
        return y, backward


@dataclass(frozen=True)
class Scale:
    """A factor for each input, with which a network mutes the useless ones, or its members differ."""

    factors: Weight

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        def backward(gradient: Tensor) -> Tensor:
            self.factors.set_gradient(mode.xp.einsum("...r,...r->...", gradient, x)[..., None])
            gradient *= self.factors.value
            return summed_to(x, gradient)

        return x * self.factors.value, backward


@dataclass(frozen=True)
class Activation:
    """Shaped as GELU and Mish are, from a root, which takes a fifth of the time of their exponentials."""

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        squares = x * x
        squares += 1
        gate = x / mode.xp.sqrt(squares)
        gate *= 0.5
        slope = gate / squares
        gate += 0.5
        slope += gate
        return x * gate, _times(slope)


@dataclass(frozen=True)
class Dropout:
    share: float

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        if not mode.mask:
            return x, _times(1)
        mask = mode.mask(x.shape, self.share)
        return x * mask, _times(mask)


def _times(factor: Tensor) -> Backward:
    def backward(gradient: Tensor) -> Tensor:
        gradient *= factor
        return gradient

    return backward


@dataclass(frozen=True)
class Periodic:
    """Each number as a few mixtures of waves, whose frequencies are learned (Gorishniy et al., 2022)."""

    # Members by numbers by waves by (frequency, phase).
    waves: Weight
    mixtures: Weight

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        xp = mode.xp
        with_ones = xp.stack([x, xp.ones_like(x)], axis=2)
        angles = self.waves.value @ with_ones
        cosines = xp.cos(angles)
        y = self.mixtures.value @ cosines

        def backward(gradient: Tensor) -> None:
            gradient = gradient.reshape(y.shape)
            self.mixtures.set_gradient(gradient @ cosines.mT)
            at_angles = -self.mixtures.value.mT @ gradient
            at_angles *= xp.sin(angles)
            self.waves.set_gradient(at_angles @ with_ones.mT)

        return y.reshape(len(y), -1, y.shape[-1]), backward


@dataclass(frozen=True)
class PiecewiseLinear:
    """Each number as a few curves that are straight between its quantiles (Gorishniy et al., 2022)."""

    # Members by numbers by curves by bins.
    rises: Weight

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        xp, bins = mode.xp, self.rises.value.shape[-1]
        # How much of each bin lies below the value, less a half.
        filled = (bins * x - 0.5)[:, :, None] - xp.arange(bins, dtype=x.dtype)[:, None]
        xp.clip(filled, -0.5, 0.5, out=filled)
        y = self.rises.value @ filled

        def backward(gradient: Tensor) -> None:
            self.rises.set_gradient(gradient.reshape(y.shape) @ filled.mT)

        return y.reshape(len(y), -1, y.shape[-1]), backward


@dataclass(frozen=True)
class Lookup:
    """A learned vector for each level of each category."""

    # Members by dimensions by the levels of all categories.
    vectors: Weight
    starts: list[int]

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        xp, (members, dimensions, levels) = mode.xp, self.vectors.value.shape
        codes = xp.asarray(x[0], dtype=xp.int64) + xp.asarray(self.starts)[:, None]
        cells = (levels * xp.arange(members * dimensions)[:, None] + codes.reshape(-1)).reshape(-1)

        def backward(gradient: Tensor) -> None:
            sums = xp.bincount(cells, gradient.reshape(-1), members * dimensions * levels)
            self.vectors.set_gradient(sums.reshape(members, dimensions, levels))

        return self.vectors.value.reshape(-1)[cells].reshape(members, -1, x.shape[-1]), backward


@dataclass(frozen=True)
class Network:
    # Each with the inputs that it reads.
    embeddings: list[tuple[Layer, slice]]
    plain: slice
    layers: list[Layer]

    @property
    def weights(self) -> list[Weight]:
        return [
            each for layer in (*(layer for layer, _ in self.embeddings), *self.layers) for each in weights_of(layer)
        ]

    def forward(self, x: Tensor, mode: Mode) -> tuple[Tensor, Backward]:
        """From rows by inputs to members by outputs by rows."""
        # Flattening copies the transpose into the order in which the layers read it.
        xp, x = mode.xp, x.T.reshape(-1).reshape(-1, len(x))
        embedded = [layer.forward(x[None, part], mode) for layer, part in self.embeddings]
        members = max((len(values) for values, _ in embedded), default=1)
        plain = xp.broadcast_to(x[self.plain], (members, *x[self.plain].shape))
        y, steps = xp.concatenate([*(values for values, _ in embedded), plain], axis=1), []
        for layer in self.layers:
            y, step = layer.forward(y, mode)
            steps.append(step)

        def backward(gradient: Tensor) -> None:
            for step in reversed(steps):
                gradient = step(gradient)
            for values, step in embedded:
                step(gradient[:, : values.shape[1]])
                gradient = gradient[:, values.shape[1] :]

        return y, backward
