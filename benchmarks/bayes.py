"""The time of `SPR.solve`, in units of one SVD of every line."""

import numpy as np

import forcefinder_lite as ffl

from .timing import SIZES, print_table, seconds, simulation, svd_unit

TARGET = 6.0


def main():
    rows = []
    for lines, responses, sources in SIZES:
        test = simulation(lines, responses, sources)
        frfs, measured = np.asarray(test.frf), np.asarray(test.responses)
        frequencies = test.frf.frequencies
        # The same structure and noise, with every source a delayed impact.
        delays = np.exp(-2j * np.pi * np.outer(frequencies, np.linspace(0, 0.02, sources)))
        truth = np.asarray(test.forces)
        change = np.abs(truth).mean(axis=0) * delays - truth
        hammered = measured + (frfs @ change[..., None])[..., 0]

        unit = svd_unit(frfs)
        problem, impact = (frfs, measured, frequencies), (frfs, hammered, frequencies)
        times = [
            seconds(lambda problem=problem: ffl.SPR(*problem).solve()),
            seconds(lambda problem=problem: ffl.SPR(*problem).solve().std),
            seconds(lambda impact=impact: ffl.SPR(*impact).solve()),
        ]
        rows.append([f"{lines} × {responses} × {sources}", TARGET, *(t / unit for t in times)])
    print_table(["lines × responses × sources", "target", "solve", "with std", "impacts"], rows)


if __name__ == "__main__":
    main()
