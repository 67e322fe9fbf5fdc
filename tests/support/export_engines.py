"""Engines that execute exported models. Each takes an experiment and a DataFrame of raw input values.

It returns the predictions or, given with_probabilities=True, a list for each output by its name.
"""

import json
import re
import sqlite3
import subprocess
from contextlib import closing
from unittest.mock import ANY

import pandas as pd
from pandas.api import types

from workbench.formats.exports import export_text


def to_records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def convert_timestamps_to_text(frame):
    dates = [name for name in frame if types.is_datetime64_any_dtype(frame[name])]
    return frame.assign(**{name: frame[name].map(str, na_action="ignore") for name in dates})


def quote_identifier(name):
    return '"' + name.replace('"', '""') + '"'


def to_columns(records):
    return {name: [record[name] for record in records] for name in records[0]}


def run_python_export(experiment, frame, with_probabilities=False):
    module = {}
    exec(export_text(experiment, ".py"), module)
    if with_probabilities:
        return to_columns([module["predict"](row, with_probabilities=True) for row in to_records(frame)])
    return [module["predict"](row) for row in to_records(frame)]


def run_sqlite_export(experiment, frame, with_probabilities=False):
    with closing(sqlite3.connect(":memory:")) as database:
        convert_timestamps_to_text(frame).to_sql("data", database, index=False)
        result = database.execute(export_text(experiment, ".sql", "sqlite", with_probabilities))
        names = [column[0] for column in result.description]
        columns = dict(zip(names, map(list, zip(*result, strict=True)), strict=True))
    assert names[: frame.shape[1]] == list(frame)
    return select_outputs(columns, frame, with_probabilities)


def select_outputs(columns, frame, with_probabilities):
    outputs = {name: values for name, values in columns.items() if name not in frame}
    if with_probabilities:
        return outputs
    assert list(outputs) == ["prediction"]
    return outputs["prediction"]


def run_json_export(experiment, records):
    """Interpret the JSON export as docs/exports.md describes it. `records` hold prepared values."""
    document = json.loads(export_text(experiment, ".json"))
    rows = []
    for record in records:
        terminals = list(iter_json_terminals(document, record))
        max_fraction = max(fraction for fraction, _ in terminals)
        row = {"leaf": next(node["leaf"] for fraction, node in terminals if fraction > max_fraction - 1e-12)}
        for fraction, node in terminals:
            numbers = {f"probability_{name}": value for name, value in node.get("probabilities", {}).items()}
            if document["task"] == "regression":
                numbers = {f"prediction_{end}": value for end, value in node["range"].items()}
                numbers["prediction"] = node["prediction"]
            row |= {name: row.get(name, 0) + fraction * value for name, value in numbers.items()}
        # A mixture of several nodes has no stored decision.
        rows.append({"prediction": terminals[0][1]["prediction"] if len(terminals) == 1 else ANY} | row)
    return to_columns(rows)


def iter_json_terminals(document, record):
    if "rules" in document:
        rules = document["rules"]
        yield 1, next(r for r in rules if all(match_json_condition(c, record) for c in r["conditions"]))
        return
    stack = [(1, document["tree"])]
    while stack:
        fraction, node = stack.pop()
        children = node.get("children", [])
        if children and node["missing"] == "shared" and record[node["column"]] is None:
            stack += [(fraction * child["fraction"], child) for child in reversed(children)]
        elif matches := [child for child in children if match_json_condition(child["condition"], record)]:
            (child,) = matches
            stack.append((fraction, child))
        else:
            yield fraction, node


def match_json_condition(condition, record):
    if (value := record[condition["column"]]) is None:
        return condition["missing"]
    if "intervals" not in condition:
        return value in condition["values"] if "values" in condition else value not in condition["except"]
    return any(
        (interval["above"] is None or value > interval["above"])
        and (interval["up_to"] is None or value <= interval["up_to"])
        for interval in condition["intervals"]
    )


class PostgresEngine:
    def __init__(self, psql, directory):
        self._command = [psql, "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", directory, "-U", "tester", "postgres"]

    def __call__(self, experiment, frame, client_encoding="UTF8", with_probabilities=False):
        columns = ", ".join(f"{quote_identifier(name)} {self._get_sql_type(frame[name])}" for name in frame)
        rows = json.dumps(to_records(convert_timestamps_to_text(frame))).replace("'", "''")
        query = export_text(experiment, ".sql", "postgresql", with_probabilities).rstrip(";\n")
        script = f"""
            CREATE TEMP TABLE data ({columns});
            INSERT INTO data SELECT * FROM json_populate_recordset(NULL::data, '{rows}');
            SET client_encoding = '{client_encoding}';
            CREATE TEMP TABLE scored AS {query};
            SET client_encoding = 'UTF8';
            SELECT json_agg(scored) FROM scored;
        """
        done = subprocess.run(
            self._command,
            input=script,
            capture_output=True,
            encoding="utf-8",
            env={"PGCLIENTENCODING": "UTF8"},
        )
        assert done.returncode == 0, done.stderr[:2000]
        return select_outputs(to_columns(json.loads(done.stdout)), frame, with_probabilities)

    @staticmethod
    def _get_sql_type(series: pd.Series):
        if isinstance(series.dtype, pd.DatetimeTZDtype):
            return "timestamptz"
        kinds = {"f": "double precision", "i": "bigint", "b": "boolean", "M": "timestamp"}
        return kinds.get(series.dtype.kind, "text")


class PmmlEngine:
    def __init__(self, process):
        self._process = process

    def __call__(self, experiment, frame, with_probabilities=False):
        """The outputs are renamed as in scored files. PMML has no leaf number."""
        outputs = to_columns(self.compute_outputs(experiment, frame))
        if not with_probabilities:
            return outputs["prediction"]
        return {re.sub(r"^probability\((.*)\)$", r"probability_\1", name): outputs[name] for name in outputs}

    def compute_outputs(self, experiment, frame):
        request = {
            "pmml": export_text(experiment, ".pmml"),
            "rows": to_records(convert_timestamps_to_text(frame)),
        }
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert isinstance(answer, list), answer
        return answer
