import pytest

from tests.support.sample_experiment import make_full_experiment
from workbench.formats.experiment_file import load_experiment, save_experiment


@pytest.fixture(scope="session")
def sample_file(tmp_path_factory):
    """It is known to open, so that a refusal is due to what a test did to it."""
    path = tmp_path_factory.mktemp("sample") / "sample.workbench"
    save_experiment(make_full_experiment(), path)
    assert len(load_experiment(path).runs) == 3
    return path
