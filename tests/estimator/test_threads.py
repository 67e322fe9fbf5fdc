import subprocess
import sys

import pytest

SCRIPT = """
import sys, threading
from workbench import TreeClassifier

model = TreeClassifier("id3").fit([[value] for value in range(20)], ["a"] * 10 + ["b"] * 10)
for name in ("1.png", "2.svg", "3.pdf", "4.png"):
    thread = threading.Thread(target=model.export, args=(f"{sys.argv[1]}/{name}",))
    thread.start()
    if sys.argv[2] == "successive":
        thread.join()
model.export(f"{sys.argv[1]}/5.png")
"""


@pytest.mark.parametrize("schedule", ["successive", "concurrent"])
def test_images_exported_from_threads_are_equal_and_the_process_exits_cleanly(tmp_path, schedule):
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path, schedule], capture_output=True, text=True, timeout=300
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert len(list(tmp_path.iterdir())) == 5
    assert len({path.read_bytes() for path in tmp_path.glob("*.png")}) == 1
