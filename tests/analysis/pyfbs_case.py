"""Run one virtual point through pyFBS: ``python pyfbs_case.py case.npz result.npz``."""

import sys

import numpy as np
import pandas as pd
from pyfbs.interface import VPT


def table(positions, directions, groups, descriptions, quantity):
    columns = {"Grouping": groups, "Description": descriptions, "Quantity": quantity}
    for axis in range(3):
        columns[f"Position_{axis + 1}"] = positions[:, axis]
        columns[f"Direction_{axis + 1}"] = directions[:, axis]
    return pd.DataFrame({"Name": [str(i) for i in range(len(positions))], **columns})


def side(case, name, descriptions, quantity):
    """The channels of the point are group 1, and one more channel elsewhere is group 2."""
    positions, directions = case[f"{name}_positions"], case[f"{name}_directions"]
    groups = [1] * (len(positions) - 1) + [2]
    origins, axes = np.tile(case["origin"], (6, 1)), np.tile(np.eye(3), (2, 1))
    return (
        table(positions, directions, groups, "", quantity),
        table(origins, axes, 1, descriptions.split(), quantity),
    )


if __name__ == "__main__":
    case = np.load(sys.argv[1])
    sensors, motions = side(case, "sensor", "ux uy uz rx ry rz", "Acceleration")
    impacts, loads = side(case, "impact", "fx fy fz mx my mz", "Force")
    vpt = VPT(sensors, impacts, motions, loads)
    vpt.apply_vpt(case["frequencies"], case["frfs"])
    vpt.consistency([1], [2])
    sensor = {"overall_sensor": vpt.overall_sensor, "specific_sensor": vpt.specific_sensor}
    vpt.consistency([2], [1])
    impact = {"overall_impact": vpt.overall_impact, "specific_impact": vpt.specific_impact}
    np.savez(sys.argv[2], frfs=vpt.frf, **sensor, **impact)
