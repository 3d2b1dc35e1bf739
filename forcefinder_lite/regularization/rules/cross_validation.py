"""Rules that hold some responses out and predict them from the rest."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from ..path import Path
from ..system import System
from .rule import Rule, log

Folds = tuple[np.ndarray, np.ndarray]  # masks [fold, response]: those to fit, and those to score


class LeaveOneOut(Rule):
    """Minimize the squared error of predicting each response from all the others."""

    def bind(self, system: System) -> Rule:
        _check_count(system.shape[1], system.shape[1])
        return self

    def score(self, path: Path) -> np.ndarray:
        return log(path.held_out(*_hold_out_each(np.arange(path.system.shape[1]))))


@dataclass(frozen=True, eq=False)
class KFold(Rule):
    """Minimize the squared error of predicting each fold of responses from the other folds.

    Parameters
    ----------
    folds
        Their number, a scikit-learn splitter, or a list of (fitted, scored) pairs of indices.
        By default five, or as many as there can be.
    groups : [training response], optional
        Responses with the same group are held out together. ``spr.nodes`` keeps each triaxial
        sensor whole.
    seed
        Deals the responses to a number of folds.
    """

    folds: Any = None
    _: KW_ONLY
    groups: Any = None
    seed: int = 0

    def bind(self, system: System) -> Rule:
        masks = self._split(system.shape[1])
        if self._is_count:
            return self
        # A splitter is asked once, since it may answer differently each time.
        folds = tuple(tuple(map(np.flatnonzero, fold)) for fold in zip(*masks, strict=True))
        return replace(self, folds=folds, groups=None)

    def score(self, path: Path) -> np.ndarray:
        return log(path.held_out(*self._split(path.system.shape[1])))

    @property
    def _is_count(self) -> bool:
        return self.folds is None or isinstance(self.folds, Integral)

    def _split(self, responses: int) -> Folds:
        rows = np.arange(responses)
        if self.groups is not None and np.shape(self.groups) != rows.shape:
            raise ValueError(
                f"Expected a group for each of the {responses} training responses, got shape "
                f"{np.shape(self.groups)}. spr.nodes has the right length and order."
            )
        if hasattr(self.folds, "get_n_splits"):
            return _checked(list(self.folds.split(rows[:, None], groups=self.groups)), rows)
        if not self._is_count:
            return _checked(self.folds, rows)
        _, members = np.unique(rows if self.groups is None else self.groups, return_inverse=True)
        available = members.max() + 1
        count = min(5, available) if self.folds is None else int(self.folds)
        _check_count(count, available)
        places = np.random.default_rng(self.seed).permutation(available)
        return _hold_out_each(places[members] % count)


def _hold_out_each(labels: np.ndarray) -> Folds:
    scored = labels == np.arange(labels.max() + 1)[:, None]
    return ~scored, scored


def _check_count(count: int, available: int) -> None:
    if available < 2:
        raise ValueError(
            "Cross-validation needs at least two responses or groups of them, got one. "
            "Use a rule that holds nothing out, such as 'lcurve'."
        )
    if not 2 <= count <= available:
        raise ValueError(f"Expected from 2 to {available} folds, got {count}. Give one of those.")


def _checked(folds: Any, rows: np.ndarray) -> Folds:
    remedy = "Give a number of folds, a scikit-learn splitter, or (fitted, scored) index pairs."
    try:
        masks = np.array([(np.isin(rows, rows[a]), np.isin(rows, rows[b])) for a, b in folds])
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(f"Cannot split {len(rows)} responses by {folds!r}. {remedy}") from error
    if not masks.size or not masks.any(axis=2).all() or masks.all(axis=1).any():
        raise ValueError(f"Each fold must fit some responses and score others. {remedy}")
    return masks[:, 0], masks[:, 1]
