"""The error in the sources for every solver and rule, on simulated tests."""

import numpy as np

import forcefinder_lite as ffl
from forcefinder_lite.structures import beam, plate, simulate

from .timing import print_table

CASES = [
    {"structure": structure, "sensors": sensors, "sources": sources, "snr_db": snr_db}
    for structure in (plate(), beam())
    for sensors, sources in [(20, 6), (8, 8), (6, 10)]
    for snr_db in (20, 40)
]
RULES = {
    "default": None,
    **{name: name for name in ("lcurve", "evidence", "bic", "aicc", "aic", "gcv", "loo", "kfold")},
    "GCV(pool=101)": ffl.GCV(pool=101),
    "LeaveOneOut(pool=101)": ffl.LeaveOneOut(pool=101),
}


def main():
    frequencies = np.linspace(100, 1500, 300)
    tests = [simulate(**case, frequencies=frequencies, seed=20 + i) for i, case in enumerate(CASES)]

    def errors(regularizer):
        found = [
            test.error(ffl.SPR(test.frf, test.responses).solve(regularizer).sources)
            for test in tests
        ]
        return f"{np.exp(np.log(found).mean()):.2f} ({np.max(found):.3g})"

    solvers = ffl.TSVD, ffl.Tikhonov, ffl.ElasticNet
    rows = [
        [
            name,
            *(errors(s(rule)) if rule != "evidence" or s.has_evidence else None for s in solvers),
        ]
        for name, rule in RULES.items()
    ]
    print_table(["rule", *(solver.__name__ for solver in solvers)], rows)
    print(f"Bayes: {errors(ffl.Bayes())}. Pseudo-inverse: {errors(ffl.TSVD(condition=1e15))}.")


if __name__ == "__main__":
    with ffl.settings(progress=False):
        main()
