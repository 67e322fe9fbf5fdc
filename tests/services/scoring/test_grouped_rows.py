"""The evaluation of a scored table allows for a repeating identifier, whether given or detected."""

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli


def write_visits(path, seed):
    """Write 12 rows for each of 30 patients. A patient has one class, which `score` mostly predicts."""
    generator = np.random.default_rng(seed)
    scores = generator.normal(size=30)
    classes = np.where(scores + generator.normal(scale=0.7, size=30) > 0, "ill", "well")
    patients = np.repeat(np.arange(30), 12)
    columns = {"patient_id": 100 * seed + patients, "score": scores[patients], "y": classes[patients]}
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("save_options", [(), ("--without-rows", "--evaluate")], ids=["rows", "no rows"])
def test_detected_group_gives_the_interval_of_a_given_group(tmp_path, save_options):
    training_path, test_path = write_visits(tmp_path / "a.csv", 1), write_visits(tmp_path / "b.csv", 2)

    def compute_accuracy(*options):
        model_path = tmp_path / "m.workbench"
        stump = ("--preset", "id3", "--max-depth", 1)
        assert (
            run_cli("learn", training_path, *stump, *options, *save_options, "--save", model_path).status == 0
        )
        return run_cli("predict", model_path, test_path, "-o", tmp_path / "o.csv", "--json").json["accuracy"]

    detected = compute_accuracy()
    ungrouped = compute_accuracy("--group", "none", "--ignore", "patient_id")
    assert detected == compute_accuracy("--group", "patient_id")
    assert detected["high"] - detected["low"] > 2 * (ungrouped["high"] - ungrouped["low"])
