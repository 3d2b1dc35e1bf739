"""Training under a regularizer that the user chose."""

from dataclasses import replace

import numpy as np

from ...regularization import TSVD, Tikhonov, Tuned
from .fits import Draft, OutputLayer
from .trainer import ROUND_OFF, train
from .widening import affordable_steps


def require_regularizer(regularizer: object) -> None:
    if not isinstance(regularizer, Tuned | None):
        raise TypeError(
            f"regularizer must be a TSVD, Tikhonov or ElasticNet object; got {regularizer!r}."
        )


def train_regularized(fit: Draft, regularizer: Tuned | None) -> list[Draft]:
    """A filter solves the output layer at every step. An elastic net prunes the hidden layer."""
    steps = affordable_steps(fit.network)
    if isinstance(regularizer, TSVD | Tikhonov):
        return train(replace(fit, regularizer=regularizer), steps)
    states = train(fit, steps)
    return states + _prune(states[-1], regularizer) if regularizer and fit.loss else states


def _prune(fit: Draft, regularizer: Tuned) -> list[Draft]:
    """Keep the neurons that the regularizer favours, and as many more as retraining needs."""
    width, targets = fit.network.width, fit.targets(fit.equations)[0]
    sizes = fit.layer.contributions(targets, regularizer)[: 2 * width].reshape(width, 2).sum(axis=1)
    ranking = np.argsort(-sizes, kind="stable")
    count = max(np.count_nonzero(sizes > 0.1 * sizes.max()), targets.shape[1] + 1)
    allowed = 100 * max(fit.loss, ROUND_OFF)
    while count < width:
        network = replace(fit.network, frequencies=fit.network.frequencies[ranking[:count]])
        states = train(replace(fit, network=network), affordable_steps(network))
        # A narrow network may also reach a low loss by settling for other modes.
        new_targets = states[-1].targets(fit.equations)[0]
        strayed = np.linalg.norm(OutputLayer(targets).unexplained(new_targets))
        if states[-1].loss <= allowed and strayed < 0.01 * np.linalg.norm(new_targets):
            return states
        count += max(1, (width - count) // 3)
    return []
