"""Duplicated, grouped, time-ordered, weighted and counted tables, with known class probabilities.

Each generator returns a frame with the target "y", and each row's probability of "yes". Without `has_signal`,
no column says anything about a new row, patient or day.
"""

import numpy as np
import pandas as pd

MEAN_SPELL_ROWS = 30


def _generate_inputs(random, row_count):
    return pd.DataFrame(random.random((row_count, 4)).round(3), columns=list("abcd"))


def _with_target(random, frame, probabilities):
    return frame.assign(y=np.where(random.random(len(frame)) < probabilities, "yes", "no"))


def _compute_signal(frame, has_signal):
    return np.where(frame.a > 0.5, 0.22, -0.22) * has_signal


def generate_independent(random, row_count, has_signal):
    frame = _generate_inputs(random, row_count)
    probabilities = 0.5 + _compute_signal(frame, has_signal)
    return _with_target(random, frame, probabilities), probabilities


def generate_duplicated(random, row_count, has_signal):
    """Rows drawn with replacement from a third as many."""
    frame, probabilities = generate_independent(random, row_count // 3, has_signal)
    rows = random.integers(len(frame), size=row_count)
    return frame.iloc[rows].reset_index(drop=True), probabilities[rows]


def generate_grouped(random, row_count, has_signal):
    """About eight visits a patient. The class and all columns but "d" belong to the patient."""
    frame, probabilities = generate_independent(random, row_count // 8, has_signal)
    rows = np.sort(random.integers(len(frame), size=row_count))
    frame = frame.iloc[rows].reset_index(drop=True).assign(d=random.random(row_count).round(3))
    frame.insert(0, "patient_id", 1000 + rows)
    return frame, probabilities[rows]


def generate_time_ordered(random, row_count, has_signal):
    """One row an hour. The class rate is high or low in spells, and column "b" drifts with them."""
    frame = _generate_inputs(random, row_count)
    spells = np.cumsum(random.random(row_count) < 1 / MEAN_SPELL_ROWS)
    frame["b"] = random.random(spells.max() + 1)[spells].round(3) + random.normal(0, 0.01, row_count).round(3)
    levels = random.choice([-1, 1], spells.max() + 1)[spells] * (0.25 if has_signal else 0.4)
    probabilities = 0.5 + levels + _compute_signal(frame, has_signal)
    frame.insert(0, "date", pd.date_range("2022-01-01", periods=row_count, freq="h"))
    return _with_target(random, frame, probabilities), probabilities


def generate_weighted(random, row_count, has_signal):
    """Log-normal sampling weights, four times larger where "b" is high. The signal is weaker there."""
    frame = _generate_inputs(random, row_count)
    is_heavy = frame.b > 0.7
    probabilities = 0.5 + _compute_signal(frame, has_signal) * np.where(is_heavy, 0.5, 1.5)
    frame["weight"] = 100 * random.lognormal(0, 0.8, row_count) * np.where(is_heavy, 4, 1)
    return _with_target(random, frame, probabilities), probabilities


def generate_counted(random, row_count, has_signal):
    """`row_count` independent cases in four columns of two values, with one row and count per combination."""
    cases = _generate_inputs(random, row_count).round()
    cases = _with_target(random, cases, 0.5 + _compute_signal(cases, has_signal))
    frame = cases.value_counts(sort=False).reset_index(name="count")
    return frame, 0.5 + _compute_signal(frame, has_signal)


GENERATORS = {
    "duplicated": generate_duplicated,
    "grouped": generate_grouped,
    "time-ordered": generate_time_ordered,
    "weighted": generate_weighted,
    "counted": generate_counted,
}
