"""Grouping of texts by digit pattern: "$1,250.07" has the pattern "$9,999.09".

Every digit becomes 9, except a 0 that starts a run of digits. A million numbers or dates have only a few
patterns, so Python analyses each pattern once and numpy parses all the texts that have it.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import Array

_ZERO, _NINE = b"09"
_NINES = str.maketrans("012345678０１２３４５６７８９", "9" * 19)
# The first byte of the full-width digits that Japanese and Chinese keyboards type.
_FULL_WIDTH_LEAD = 0xEF


class DigitPatterns:
    """`names` lists the distinct patterns, `codes` gives each text's, and `counts` their frequencies. A null
    has pattern "".
    """

    def __init__(self, texts: pa.ChunkedArray) -> None:
        self.texts = texts.cast(pa.large_string()).fill_null("").combine_chunks()
        offsets, data = _get_buffers(self.texts)
        if (data == _FULL_WIDTH_LEAD).any():
            self.texts = pc.utf8_normalize(self.texts, "NFKC")
            offsets, data = _get_buffers(self.texts)
        is_digit = (data >= _ZERO) & (data <= _NINE)
        continues = np.append(False, is_digit)
        continues[offsets] = False
        masked = data.copy()
        np.putmask(masked, is_digit & (continues[:-1] | (data != _ZERO)), _NINE)
        encoded = _build_string_array(offsets, masked).dictionary_encode()
        self.names: list[str] = encoded.dictionary.to_pylist()
        self.codes: Array = encoded.indices.to_numpy()
        self.counts: Array = np.bincount(self.codes, minlength=len(self.names))

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def _rows(self) -> list[Array]:
        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self.names))), kind="stable")
        return np.split(order, np.cumsum(self.counts)[:-1])

    def get_first_row(self, pattern: int) -> int:
        return int(self._rows[pattern][0])

    def get_text(self, row: int) -> str:
        return str(self.texts[row].as_py())

    def iter_batches(self, pattern: int) -> Iterator[tuple[Array, Array]]:
        """Yield batches of the rows that have `pattern`, with their texts as a (rows, bytes) matrix."""
        for start in range(0, self.counts[pattern], 1 << 18):
            rows = self._rows[pattern][start : start + (1 << 18)]
            yield rows, _get_buffers(self.texts.take(rows))[1].reshape(len(rows), -1)


@lru_cache(maxsize=8192)
def get_digit_pattern(text: str) -> str:
    """Return the pattern of one text, without distinguishing leading zeros from other digits."""
    return text.translate(_NINES)


def to_byte_slice(pattern: str, span: tuple[int, int]) -> slice:
    return slice(len(pattern[: span[0]].encode()), len(pattern[: span[1]].encode()))


def parse_floats(byte_matrix: Array) -> Array:
    """Parse each row of `byte_matrix` as a float."""
    offsets = np.arange(len(byte_matrix) + 1, dtype=np.int64) * byte_matrix.shape[1]
    numbers: Array = (
        _build_string_array(offsets, np.ascontiguousarray(byte_matrix).ravel()).cast(pa.float64()).to_numpy()
    )
    return numbers


def _get_buffers(texts: pa.LargeStringArray) -> tuple[Array, Array]:
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def _build_string_array(offsets: Array, data: Array) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
