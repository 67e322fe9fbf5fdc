"""The content of an experiment file before validation: what migrations edit and the schema reads."""

from collections import defaultdict
from typing import Any

from workbench.base.arrays import Array
from workbench.formats.experiment_file.arrays import fetch_array

JsonObject = dict[str, Any]


class Document:
    """`root` is the parsed experiment.json, and `files` holds the columns of each Parquet member."""

    def __init__(self, root: JsonObject, files: dict[str, list[Array]]) -> None:
        self.root = root
        self._files = files
        self._records_by_tag: dict[str, list[JsonObject]] = defaultdict(list)
        self._records_by_id: dict[int, JsonObject] = {}
        # The view is free-form JSON, in which "$type" and "$id" have no meaning.
        self._index_records({key: item for key, item in root.items() if key not in ("$type", "view")})

    def _index_records(self, value: Any) -> None:
        if isinstance(value, dict):
            if isinstance(value.get("$type"), str):
                self._records_by_tag[value["$type"]].append(value)
                if isinstance(value.get("$id"), int):
                    self._records_by_id[value["$id"]] = value
            items = list(value.values())
        else:
            # A list of strings holds no records, and may have millions of items.
            items = [] if value and isinstance(value[0], str) else value
        for item in items:
            if isinstance(item, dict | list):
                self._index_records(item)

    def find_records(self, tag: str) -> list[JsonObject]:
        """Return the records below the root that were read with the "$type" `tag`, each once."""
        return self._records_by_tag[tag]

    def resolve_reference(self, value: Any) -> Any:
        """Return the record that `value` refers to if it is a {"$ref": ...}, or else `value`."""
        if not isinstance(value, dict) or "$ref" not in value:
            return value
        if value["$ref"] not in self._records_by_id:
            raise ValueError(f'no record has the "$id" {value["$ref"]}')
        return self._records_by_id[value["$ref"]]

    def read_array(self, location: JsonObject) -> Array:
        """Return the array at `location`, an object with the keys file, column, start and shape."""
        return fetch_array(
            self._files, location["file"], location["column"], location["start"], location["shape"]
        )
