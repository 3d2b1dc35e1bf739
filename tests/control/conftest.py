import numpy as np
import pytest

import forcefinder_lite as ffl


@pytest.fixture(scope="session")
def rig():
    """Makes random FRFs, and a specification for all but their last `spare` rows."""

    def make(responses, drives, *, spare=0, condition=3, reachable=False, seed=0):
        rng, lines = np.random.default_rng(seed), np.array([10.0, 20, 35, 40])

        def normal(rows, columns):
            return rng.normal(size=(len(lines), rows, columns, 2)) @ [1, 1j]

        gains, turn = np.geomspace(1, 1 / condition, drives), np.linalg.qr(normal(drives, drives)).Q
        matrices = normal(responses + spare, drives) * gains @ turn
        frf = ffl.FRF(matrices, lines, [f"{i + 1}Z+" for i in range(responses + spare)])
        root = matrices[:, :responses] @ normal(drives, 3) if reachable else normal(responses, 6)
        return frf, ffl.CPSD(root @ root.conj().mT, lines, frf.responses[:responses])

    return make
