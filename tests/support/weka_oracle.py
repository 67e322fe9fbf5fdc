"""The tables on which Weka's trees are kept.

The files in weka/ are Weka 3.6.14's output. To make them again: python -m tests.support.weka_oracle weka.jar
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.datasets import make_dataset_from_columns
from workbench.formats.samples import read_sample_source
from workbench.table.dataset import make_dataset

REFERENCE_DIRECTORY = Path(__file__).with_name("weka")
# By file name: the table, Weka's arguments, and the same as our preset and options.
CASES = {
    **{
        f"{key}.j48": (key, "J48", "c45", {})
        for key in ("iris", "vote", "soybean", "hypothyroid", "credit-g")
    },
    "gaps.j48": ("gaps", "J48", "c45", {}),
    "gaps.j48-strict": ("gaps", "J48 -C 0.1 -M 5", "c45", {"confidence": 0.1, "min_leaf": 5}),
    "credit-g.j48-unraised": ("credit-g", "J48 -S", "c45", {"subtree_raising": False}),
    "tennis.id3": ("tennis", "Id3", "id3", {}),
    "letters.id3": ("letters", "Id3", "id3", {}),
}


def load_dataset(key):
    # RandomState, because its numbers never change between versions of numpy.
    random = np.random.RandomState(7)
    if key == "letters":
        codes = np.indices((3, 4, 2, 3, 4)).reshape(5, -1)[:, random.rand(288) < 0.7]
        columns = {f"c{index}": np.array(list("abcd"))[line] for index, line in enumerate(codes)}
        return make_dataset_from_columns(
            columns | {"y": (codes[0] * codes[1] + codes[2] * 3 + codes[3]) // 4}
        )
    if key == "gaps":
        numbers, codes = random.randint(100, size=(3, 900)), random.randint(6, size=(3, 900))
        signal = numbers[0] / 30 + codes[0] % 3 + (numbers[1] > 60) * (codes[1] - 2) + random.randn(900)
        columns = {f"n{index}": line for index, line in enumerate(numbers)}
        columns |= {f"c{index}": np.array(list("abcdef"))[line] for index, line in enumerate(codes)}
        frame = pd.DataFrame(columns).mask(random.rand(900, 6) < 0.25)
        return make_dataset_from_columns(frame.assign(y=np.digitize(signal, [2, 3.5])))
    return make_dataset(read_sample_source(key).table)


def read_reference_leaves(name):
    """The class and weight of each leaf that holds rows, by the conditions that lead to it."""
    leaves, path = {}, []
    for line in (REFERENCE_DIRECTORY / f"{name}.txt").read_text().splitlines():
        condition, _, outcome = line.lstrip("| ").partition(": ")
        path[line.count("|") :] = [condition]
        label, weight = re.fullmatch(r"([^(]*?)(?: \(([\d.]+).*)?", outcome).groups()
        if label not in ("", "null") and weight != "0.0":
            leaves[tuple(path)] = (label, weight and float(weight))
    return leaves


def format_arff(dataset):
    def format_attribute_type(values):
        return "{" + ",".join(f"'{value}'" for value in values) + "}"

    lines, columns = ["@relation table"], []
    for column_schema, features in zip(dataset.schema.inputs, dataset.features, strict=True):
        lines.append(
            f"@attribute '{column_schema.name}' "
            f"{format_attribute_type(column_schema.categories) if column_schema.is_nominal else 'numeric'}"
        )
        if column_schema.is_nominal:
            columns.append(["?" if code < 0 else f"'{column_schema.categories[code]}'" for code in features])
        else:
            columns.append(["?" if np.isnan(number) else repr(number) for number in features.tolist()])
    columns.append([f"'{dataset.schema.classes[label]}'" for label in dataset.labels])
    lines += [f"@attribute outcome {format_attribute_type(dataset.schema.classes)}", "@data"]
    return "\n".join([*lines, *map(",".join, zip(*columns, strict=True))])


def main(jar):
    for name, (key, arguments, _, _) in CASES.items():
        with tempfile.TemporaryDirectory() as directory:
            table = Path(directory) / "table.arff"
            table.write_text(format_arff(load_dataset(key)))
            command = ["java", "-cp", jar, *f"weka.classifiers.trees.{arguments} -no-cv -t".split(), table]
            stdout = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        tree = re.search(r"(?:Id3|-{18})\n+(.*?)\n\n", stdout, re.DOTALL)[1]
        (REFERENCE_DIRECTORY / f"{name}.txt").write_text(tree + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
