"""The elastic net: a few active sources among many candidates."""

from .regularizer import ElasticNet

__all__ = ["ElasticNet"]
