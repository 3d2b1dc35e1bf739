"""Tikhonov with its weights learned from the data. The model is set out in docs/bayes.md."""

from .method import Bayes

__all__ = ["Bayes"]
