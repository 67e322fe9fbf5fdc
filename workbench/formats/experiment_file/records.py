"""The base class and field types of the schema, and the conversion between domain objects and JSON values.

A "$type" in a file can only select among the records that its field is annotated with, so a file cannot name
code to import or run.
"""

import dataclasses
import enum
import math
from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.fields import FieldInfo

from workbench.base.arrays import Array
from workbench.formats.experiment_file.document import Document
from workbench.formats.experiment_file.validation import validate_record

_NON_FINITE_FLOATS = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}
_JSON_SCALAR_TYPES = {str, int, bool, type(None)}

# The schema's record class for each domain class.
RECORD_CLASSES: dict[type, type["Record"]] = {}


class _RecordTypeError(ValueError):
    """A value is not a record of the expected type. In a union, every member but one raises it."""


@dataclasses.dataclass(frozen=True)
class _ReadContext:
    """`objects` caches the domain object of each shared record, by the id() of its JSON object."""

    document: Document
    objects: dict[int, Any] = dataclasses.field(default_factory=dict)


class Record:
    """Declares how instances of the dataclass `domain` are saved, under the "$type" `tag`.

    A subclass is a dataclass that pydantic validates, with the same field names as `domain`. A field's key in
    the file is its `Field(alias=...)`, or else its name. Validation returns an instance of `domain`.
    `BaseModel` is not used because it reserves field names, such as `schema`.
    """

    __pydantic_config__ = ConfigDict(extra="forbid")
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    type_tag: ClassVar[str]
    domain_class: ClassVar[type]
    file_keys: ClassVar[dict[str, str]]  # By field name.

    def __init_subclass__(cls, tag: str, domain: type) -> None:
        dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)
        cls.type_tag, cls.domain_class = tag, domain
        cls.file_keys = {field.name: _get_file_key(field) for field in dataclasses.fields(cls)}
        RECORD_CLASSES[domain] = cls

    @model_validator(mode="wrap")
    @classmethod
    def build_domain_object(cls, value: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
        """Convert the JSON object `value` to a checked domain object. A shared record is converted once."""
        context = cast(_ReadContext, info.context)
        value = context.document.resolve_reference(value)
        if not isinstance(value, dict) or value.get("$type") != cls.type_tag:
            raise _RecordTypeError(f'expected a record with "$type": "{cls.type_tag}"')
        if "$id" in value and id(value) in context.objects:
            return context.objects[id(value)]
        record = validate({key: item for key, item in value.items() if key not in ("$type", "$id")})
        domain_object = cls.domain_class(**{name: getattr(record, name) for name in cls.file_keys})
        validate_record(domain_object)
        if "$id" in value:
            context.objects[id(value)] = domain_object
        return domain_object


def _get_file_key(field: dataclasses.Field[Any]) -> str:
    return (isinstance(field.default, FieldInfo) and field.default.alias) or field.name


def make_default(record_class: type[Record], alias: str | None = None) -> Any:
    """Return a field whose default is a `record_class` with its own defaults. `alias` is its file key."""
    return Field(default_factory=lambda: {"$type": record_class.type_tag}, validate_default=True, alias=alias)


def _decode_floats(value: Any) -> Any:
    """Replace each {"$float": ...} in the JSON value `value` with the non-finite float that it encodes."""
    if isinstance(value, dict):
        if value.keys() == {"$float"} and isinstance(value["$float"], str):
            return _NON_FINITE_FLOATS.get(value["$float"], value)
        return {key: _decode_floats(item) for key, item in value.items()}
    return [_decode_floats(item) for item in value] if isinstance(value, list) else value


_Count = Annotated[int, Field(strict=True, ge=0)]


@dataclasses.dataclass
class _ArrayLocation:
    __pydantic_config__ = ConfigDict(extra="forbid")
    file: str
    column: _Count
    start: _Count
    shape: Annotated[list[_Count], Field(min_length=1, max_length=8)]


def _read_array(dtype_kinds: str, location: _ArrayLocation, info: ValidationInfo) -> Array:
    """Return the array at `location`, whose `dtype.kind` must be one of the letters of `dtype_kinds`."""
    array = cast(_ReadContext, info.context).document.read_array(vars(location))
    if array.dtype.kind not in dtype_kinds:
        raise ValueError(f"an array of {array.dtype} is not valid in this field")
    return array


# Records use these in place of int, float, Any and numpy's array types.
Int = Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)]
Float = Annotated[float, Field(strict=True), BeforeValidator(_decode_floats)]
Colour = Annotated[str, Field(pattern="^#[0-9a-f]{6}$")]
JsonValue = Annotated[Any, BeforeValidator(_decode_floats)]
IntArray = Annotated[_ArrayLocation, AfterValidator(partial(_read_array, "i"))]
FloatArray = Annotated[_ArrayLocation, AfterValidator(partial(_read_array, "f"))]
BoolArray = Annotated[_ArrayLocation, AfterValidator(partial(_read_array, "b"))]
AnyArray = Annotated[_ArrayLocation, AfterValidator(partial(_read_array, "bifu"))]


@cache
def _get_adapter(record_class: type) -> TypeAdapter[Any]:
    return TypeAdapter(record_class)


def decode_document(document: Document, record_class: type) -> Any:
    """Return the domain object for `document`, whose root is a `record_class`.

    Raises ValueError with the location and the cause of the first invalid value.
    """
    try:
        return _get_adapter(record_class).validate_python(document.root, context=_ReadContext(document))
    except ValidationError as error:
        details = error.errors(include_input=False)
        relevant = (
            detail
            for detail in details
            if not isinstance(detail.get("ctx", {}).get("error"), _RecordTypeError)
        )
        first = next(relevant, details[0])
        # Within a union, the location also names the member's validator, as in "function-wrap[...]".
        location = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        message = first["msg"].removeprefix("Value error, ")
        raise ValueError(f"{location}: {message}" if location else message) from error


class Encoder:
    """Converts domain objects to JSON values. `store_array` saves an array and returns its location.

    An object that occurs twice is written once, so runs share their column metadata and test table.
    """

    def __init__(self, store_array: Callable[[Array], dict[str, Any]]) -> None:
        self._store_array = store_array
        self._records: dict[int, dict[str, Any]] = {}
        self._shared_count = 0

    def encode(self, value: Any) -> Any:
        """Return the JSON value for `value`."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, enum.Enum):
            return value.value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"$float": str(value)}
        if isinstance(value, np.ndarray):
            return self._store_array(value)
        if isinstance(value, tuple | list):
            is_json = set(map(type, value)) <= _JSON_SCALAR_TYPES
            return value if is_json else [self.encode(item) for item in value]
        if isinstance(value, dict):
            return {key: self.encode(item) for key, item in value.items()}
        return self._encode_record(value) if dataclasses.is_dataclass(value) else value

    def _encode_record(self, value: Any) -> dict[str, Any]:
        if record := self._records.get(id(value)):
            if "$id" not in record:
                self._shared_count += 1
                record["$id"] = self._shared_count
            return {"$ref": record["$id"]}
        record_class = RECORD_CLASSES.get(type(value))
        if record_class is None:
            raise TypeError(f"{type(value).__name__} has no Record subclass in the experiment file's schema.")
        fields = {key: self.encode(getattr(value, name)) for name, key in record_class.file_keys.items()}
        record = self._records[id(value)] = {"$type": record_class.type_tag, **fields}
        return record
