"""The bundled sample data sets. Listing them imports no reader."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from workbench.base.assets import get_asset_directory
from workbench.base.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.experiment.experiment import Experiment
    from workbench.table.source import Source


@dataclass(frozen=True)
class SampleDataset:
    key: str
    title: str
    description: str
    credit: str
    file_name: str
    costs_file: str | None = None
    preset: str | None = None
    has_benefits: bool = False


SAMPLES = (
    SampleDataset(
        "tennis",
        "Play Tennis",
        "14 days of weather: the textbook example of ID3.",
        "J. R. Quinlan; T. Mitchell",
        "tennis.csv",
        preset="id3",
    ),
    SampleDataset(
        "credit-g",
        "German credit",
        "1,000 loans, where missing a bad one costs five times as much.",
        "Hans Hofmann (UCI)",
        "credit-g.arff",
        "credit-g.costs",
    ),
    SampleDataset(
        "credit-g-cash",
        "German credit, in money",
        "The same loans, with a gain or loss that follows each one's amount.",
        "Hans Hofmann (UCI)",
        "credit-g.arff",
        "credit-g-benefits.csv",
        has_benefits=True,
    ),
    SampleDataset(
        "vote",
        "Congressional votes",
        "The party of 435 representatives from 16 votes, some missing.",
        "Congressional Quarterly; Jeff Schlimmer (UCI)",
        "vote.arff",
    ),
    SampleDataset(
        "iris",
        "Iris",
        "150 flowers of three species, with four measurements each.",
        "R. A. Fisher (UCI)",
        "iris.arff",
    ),
    SampleDataset(
        "soybean",
        "Soybean diseases",
        "683 plants, 35 symptoms and 19 diseases.",
        "R. S. Michalski and R. L. Chilausky (UCI)",
        "soybean.arff",
    ),
    SampleDataset(
        "hypothyroid",
        "Hypothyroid",
        "3,772 patients, with rare classes and missing lab tests.",
        "Garavan Institute and J. R. Quinlan (UCI)",
        "hypothyroid.csv",
    ),
    SampleDataset(
        "concrete",
        "Concrete strength",
        "1,030 mixtures, with a number to predict: their strength in MPa.",
        "© I-Cheng Yeh, Cement and Concrete Research 28(12), 1998 (UCI)",
        "concrete.csv",
    ),
)


def read_sample_source(key: str) -> "Source":
    from workbench.formats.readers import read_table

    sample = _get_sample(key)
    source = read_table(get_asset_directory("data") / sample.file_name)
    return replace(source, name=sample.title, path="", fingerprint="")


def load_sample(key: str) -> "Experiment":
    from workbench.experiment.experiment import Experiment
    from workbench.formats.cost_matrix_files import read_matrix
    from workbench.learning.settings import Settings

    experiment = Experiment(read_sample_source(key))
    if preset := _get_sample(key).preset:
        experiment = experiment.with_config(settings=Settings(preset))
    if costs_file := _get_sample(key).costs_file:
        classes = experiment.source.table.columns[-1].schema.categories
        return experiment.with_config(
            cost_matrix=read_matrix(
                get_asset_directory("data") / costs_file,
                classes,
                _get_sample(key).has_benefits,
                experiment.source.table,
            )
        )
    return experiment


def _get_sample(key: str) -> SampleDataset:
    for sample in SAMPLES:
        if sample.key == key:
            return sample
    keys = ", ".join(sample.key for sample in SAMPLES)
    raise WorkbenchError(f'There is no sample "{key}". The samples are: {keys}.')
