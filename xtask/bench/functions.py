"""Noise-free functions of points in the unit cube, which stand in for simulations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from harness import Rows


class Function(NamedTuple):
    """`compute` maps rows of `input_count` values to one value each, or to a row of outputs."""

    compute: Callable[[Rows], Rows]
    input_count: int

    @property
    def name(self) -> str:
        return self.compute.__name__.removeprefix("compute_")


def compute_borehole(unit: Rows) -> Rows:
    low = np.array([0.05, 100, 63_070, 990, 63.1, 700, 1_120, 9_855])
    high = np.array([0.15, 50_000, 115_600, 1_110, 116, 820, 1_680, 12_045])
    well, reach, upper, top, lower, bottom, length, conductivity = (low + unit * (high - low)).T
    spread = np.log(reach / well)
    drag = 1 + 2 * length * upper / (spread * well**2 * conductivity) + upper / lower
    return np.asarray(2 * np.pi * upper * (top - bottom) / (spread * drag))


def compute_arm(unit: Rows) -> Rows:
    angles, lengths = np.cumsum(unit[:, :3] * np.pi / 2, axis=1), 0.2 + 0.8 * unit[:, 3:]
    return np.asarray((lengths * np.cos(angles)).sum(axis=1))


def compute_bump(unit: Rows) -> Rows:
    point = 2 * unit - 1
    return np.asarray(np.exp(-(point**2).sum(axis=1)) * (1 + point[:, 0] / 2))


def compute_throw(unit: Rows) -> Rows:
    """How far a ball flies, from its speed, its angle and the height that it leaves from."""
    speed, angle, height = 5 + 20 * unit[:, 0], 0.1 + 1.2 * unit[:, 1], 10 * unit[:, 2]
    rise = speed * np.sin(angle)
    return np.asarray(speed * np.cos(angle) * (rise + np.sqrt(rise**2 + 19.6 * height)) / 9.8)


def compute_ladder(unit: Rows) -> Rows:
    """The resistance of a ladder of three sections and a lead."""
    ohms, total = 1 + 4 * unit.T, np.zeros(len(unit))
    for series, shunt in zip(ohms[0:6:2], ohms[1:6:2], strict=True):
        total = 1 / (1 / (total + series) + 1 / shunt)
    return np.asarray(total * ohms[6])


def compute_oscillator(unit: Rows) -> Rows:
    """The displacement of a damped spring, from the time, its frequency and its damping."""
    time, frequency, damping = 3 * unit[:, 0], 2 + 2 * unit[:, 1], 0.1 + 0.5 * unit[:, 2]
    return np.asarray(np.exp(-damping * time) * np.cos(frequency * time))


def compute_kink(unit: Rows) -> Rows:
    return np.asarray(np.abs(unit[:, 0] - unit[:, 1]) + unit[:, 2] ** 2)


def compute_beam(unit: Rows) -> Rows:
    """The deflection, the stress margin and the mass of a hollow cantilever."""
    length, width, height = 1 + 2 * unit[:, 0], 0.04 + 0.06 * unit[:, 1], 0.05 + 0.15 * unit[:, 2]
    wall, load = 0.002 + 0.01 * unit[:, 3], 500 + 4_500 * unit[:, 4]
    inertia = (width * height**3 - (width - 2 * wall) * (height - 2 * wall) ** 3) / 12
    mass = 7_850 * length * (width * height - (width - 2 * wall) * (height - 2 * wall))
    stress = load * length * height / (2 * inertia) / 1e6
    return np.column_stack([load * length**3 / (6.3e11 * inertia), np.tanh(1 - stress / 250), mass])


def compute_wing(unit: Rows) -> Rows:
    """The weight of a light aircraft's wing (Forrester et al. 2008)."""
    low = np.array([150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1_700, 0.025])
    high = np.array([200, 300, 10, 10, 45, 1, 0.18, 6, 2_500, 0.08])
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = (
        low + unit * (high - low)
    ).T
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    scale = 0.036 * area**0.758 * fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return np.asarray(scale * shape + area * paint)


def compute_interference(unit: Rows) -> Rows:
    """The sum of two waves at a point, from its coordinates and their phase difference."""
    near, far = np.hypot(unit[:, 0] + 0.5, unit[:, 1]), np.hypot(unit[:, 0], unit[:, 1] - 1.7)
    return np.asarray(np.sin(7 * near) / near + np.sin(7 * far + 2 * unit[:, 2]) / far)


def compute_valve(unit: Rows) -> Rows:
    """The flow through a valve that opens above a pressure, in parallel with a leak."""
    pressure, opening = 1 + 4 * unit[:, 0], 2 + 2 * unit[:, 1]
    flow = (0.5 + unit[:, 2]) * np.maximum(pressure - opening, 0)
    return np.asarray(flow + 0.3 * (1 + unit[:, 3]) * np.sqrt(pressure))


def compute_filter(unit: Rows) -> Rows:
    """The gain, the phase and the natural frequency of a second-order low-pass filter."""
    resistance, inductance = 40 + 160 * unit[:, 0], 0.01 + 0.03 * unit[:, 1]
    capacitance, frequency = 1e-6 * (1 + 3 * unit[:, 2]), 1_000 + 4_000 * unit[:, 3]
    response = 1 / (1 + (1j * resistance - frequency * inductance) * frequency * capacitance)
    natural_frequency = (inductance * capacitance) ** -0.5
    return np.column_stack([np.abs(response), np.angle(response), natural_frequency])


# The defaults were chosen on these,
DESIGN = [
    Function(compute_borehole, 8),
    Function(compute_arm, 6),
    Function(compute_bump, 4),
    Function(compute_oscillator, 3),
    Function(compute_kink, 3),
    Function(compute_beam, 5),
]
# and these played no part in that.
HELD_OUT = [
    Function(compute_throw, 3),
    Function(compute_ladder, 7),
    Function(compute_wing, 10),
    Function(compute_interference, 3),
    Function(compute_valve, 4),
    Function(compute_filter, 4),
]
SMOOTH = [
    function
    for function in DESIGN + HELD_OUT
    if function.name not in {"kink", "valve", "beam", "filter"}
]
