"""Training under a regularizer that the user chose."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from forcefinder_lite.pinn.fits import Fit
from forcefinder_lite.pinn.trainer import ROUND_OFF, train
from forcefinder_lite.pinn.widening import affordable_steps
from forcefinder_lite.regularization import TSVD, Tikhonov, Tuned

Draft = TypeVar("Draft", bound=Fit)


def require_regularizer(regularizer: object) -> None:
    if not isinstance(regularizer, Tuned | None):
        raise TypeError(
            f"regularizer must be a TSVD, Tikhonov or ElasticNet object; got {regularizer!r}"
        )


def train_regularized(fit: Draft, regularizer: Tuned | None) -> list[Draft]:
    """A filter solves the output layer at every step. An elastic net prunes the hidden layer."""
    steps = affordable_steps(fit.network)
    if regularizer is None:
        return train(fit, steps)
    if isinstance(regularizer, TSVD | Tikhonov):
        return train(replace(fit, regularizer=regularizer), steps)
    return _train_pruned(fit, regularizer)


def _train_pruned(fit: Draft, regularizer: Tuned) -> list[Draft]:
    """Drop the neurons that get no weight, and bring some back if training cannot make up."""
    targets = fit.targets(fit.equations)[0]
    weights = fit.layer.solve(targets / np.linalg.norm(targets), regularizer)
    kept = weights[: 2 * fit.network.width].reshape(fit.network.width, -1).any(axis=1)
    while True:
        if 2 * kept.sum() > targets.shape[1] + 1 or kept.all():
            network = replace(fit.network, frequencies=fit.network.frequencies[kept])
            states = train(replace(fit, network=network), affordable_steps(network))
            if states[-1].loss <= 100 * max(fit.loss, 1e4 * ROUND_OFF) or kept.all():
                return states
        kept[np.flatnonzero(~kept)[::2]] = True
