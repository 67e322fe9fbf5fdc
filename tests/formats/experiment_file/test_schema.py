"""The schema covers the domain classes, and does not depend on their Python names."""

import dataclasses
import inspect
import json
import typing

import pytest
from pydantic import Field

from workbench.experiment.experiment import Experiment
from workbench.formats.experiment_file import records
from workbench.formats.experiment_file.document import Document
from workbench.formats.experiment_file.records import RECORD_CLASSES, Encoder, Float, Int, Record
from workbench.formats.experiment_file.schema.experiment import ExperimentRecord


def iter_types(annotation):
    """Yield `annotation` and the types nested in it, without entering `Annotated`."""
    yield annotation
    if typing.get_origin(annotation) is not typing.Annotated:
        for argument in typing.get_args(annotation):
            yield from iter_types(argument)


def find_dataclasses(annotation):
    """Return the dataclasses in `annotation`. An abstract class stands for its implementations."""
    types = list(iter_types(annotation))
    implementations = [
        subclass for base in types if inspect.isabstract(base) for subclass in base.__subclasses__()
    ]
    for implementation in implementations:
        implementations += implementation.__subclasses__()
    types += implementations
    return {nested_type for nested_type in types if dataclasses.is_dataclass(nested_type)}


def test_every_domain_field_has_a_schema_field_of_matching_record_types():
    assert RECORD_CLASSES[Experiment] is ExperimentRecord
    for domain_class, record_class in RECORD_CLASSES.items():
        location = f"{record_class.__name__} in {record_class.__module__}"
        domain_fields = {field.name for field in dataclasses.fields(domain_class) if field.init}
        record_types = {field.name: field.type for field in dataclasses.fields(record_class)}
        assert domain_fields == record_types.keys(), (
            f"{location} must have the same fields as {domain_class.__name__}. Declare a new field there "
            "with the default that older files should get; see docs/experiment-file.md."
        )
        domain_types = typing.get_type_hints(domain_class)
        for name, record_type in record_types.items():
            declared = {element.domain_class for element in find_dataclasses(record_type)}
            assert find_dataclasses(domain_types[name]) == declared, (
                f"The field {name} of {location} must list a Record subclass for each dataclass that "
                f"{domain_class.__name__}.{name} can hold."
            )


def test_records_use_the_number_types_of_the_schema():
    for record_class in RECORD_CLASSES.values():
        for field in dataclasses.fields(record_class):
            assert not {int, float, typing.Any} & set(iter_types(field.type)), (
                f"{record_class.__name__}.{field.name} must use Int, Float or JsonValue from records.py: "
                "the plain types accept values that overflow, and reject saved NaN and infinity."
            )


def test_type_tags_and_file_keys_are_unique():
    assert len({element.type_tag for element in RECORD_CLASSES.values()}) == len(RECORD_CLASSES)
    for record_class in RECORD_CLASSES.values():
        assert len(set(record_class.file_keys.values())) == len(record_class.file_keys)


@dataclasses.dataclass
class Interval:
    lower_bound: float = 0.0
    step_count: int = 99


@dataclasses.dataclass
class Axis:
    interval: Interval


@pytest.fixture
def axis_record(monkeypatch):
    monkeypatch.setattr(records, "RECORD_CLASSES", {})

    class IntervalRecord(Record, tag="Range", domain=Interval):
        lower_bound: Float = Field(-1.0, alias="low")
        step_count: Int = 5

    class AxisRecord(Record, tag="Scale", domain=Axis):
        interval: IntervalRecord = records.make_default(IntervalRecord, alias="range")

    return AxisRecord


def decode_json(content, record_class):
    return records.decode_document(Document(json.loads(json.dumps(content)), {}), record_class)


def test_the_file_holds_tags_and_aliases_instead_of_python_names(axis_record):
    axis = Axis(Interval(float("-inf"), 3))
    content = Encoder(None).encode(axis)
    assert content == {
        "$type": "Scale",
        "range": {"$type": "Range", "low": {"$float": "-inf"}, "step_count": 3},
    }
    assert decode_json(content, axis_record) == axis


def test_an_absent_key_gets_the_default_of_the_schema_not_of_the_domain(axis_record):
    assert decode_json({"$type": "Scale"}, axis_record) == Axis(Interval(-1.0, 5))


@pytest.mark.parametrize(
    ("interval", "message"),
    [
        ({"$type": "Range", "lower_bound": 1.0}, "range.lower_bound: Unexpected"),
        ({"$type": "Range", "step_count": "3"}, "range.step_count: Input should be a valid integer"),
        ({"$type": "Interval"}, 'range: expected a record with ".type": "Range"'),
        ({"$ref": 7}, 'range: no record has the ".id" 7'),
    ],
)
def test_an_invalid_value_is_reported_with_its_location(axis_record, interval, message):
    with pytest.raises(ValueError, match=message):
        decode_json({"$type": "Scale", "range": interval}, axis_record)
