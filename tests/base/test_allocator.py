import subprocess
import sys

SCRIPT = """
import tracemalloc, numpy
tracemalloc.start()
from workbench.base import allocator, arrays
print(tracemalloc.get_traced_memory()[1] >= 30 << 20)
allocator.tune_allocator()
print(tracemalloc.get_traced_memory()[1] >= 30 << 20)
"""


def test_block_is_allocated_on_request_and_not_at_import():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["False", "True"]
