import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest

from workbench import TreeClassifier
from workbench.formats.exports.graphs import write_dot


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_labels_longer_than_its_string_limit(tmp_path):
    values = ["é" * 20_000, 'a"\\' * 7000]
    model = TreeClassifier("id3").fit(pd.DataFrame({"x": values * 50}), ["no", "yes"] * 50)
    write_dot(model.model_, tmp_path / "tree.dot")
    svg = subprocess.run(["dot", "-Tsvg", tmp_path / "tree.dot"], capture_output=True, check=True).stdout
    text = "".join(element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text"))
    assert all(value in text for value in values)
