import numpy as np
import pandas as pd
import pytest

from workbench.formats.readers import read_pasted_text
from workbench.table.target_ranking import suggest_targets

GENERATORS = {
    "flag": lambda rng, count: rng.integers(0, 2, count),
    "answer": lambda rng, count: rng.choice(["Yes", "No"], count),
    "pair": lambda rng, count: rng.choice(["m", "f"], count),
    "word": lambda rng, count: rng.choice(["red", "green", "blue"], count),
    "number": lambda rng, count: rng.normal(50, 9, count).round(2),
    "gappy": lambda rng, count: np.where(rng.random(count) < 0.2, np.nan, rng.random(count)),
    "serial": lambda rng, count: np.arange(count),
}


def suggest(description, row_count=300):
    """`description` lists the columns as name:generator."""
    rng = np.random.default_rng(0)
    pairs = (entry.split(":") for entry in description.split())
    frame = pd.DataFrame({name: GENERATORS[kind](rng, row_count) for name, kind in pairs})
    return suggest_targets(read_pasted_text(frame.to_csv(index=False)).table)


@pytest.mark.parametrize(
    "description",
    [
        "default:answer balance:number y:answer",
        "owner:answer amount:number class:word",
        "contract:word senior:flag Churn:answer",
        "length:number width:number variety:word",
        "garage:flag area:number SalePrice:number",
        "a:number b:flag target:number",
    ],
)
def test_plain_target_needs_no_question(description):
    assert suggest(description) == []


def test_textbook_table_needs_no_question():
    assert suggest("sky:word windy:answer EnjoySport:answer", row_count=14) == []


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("sex:pair survived:flag age:number class:word", "survived"),
        ("age:number LeftCompany:answer overtime:answer", "LeftCompany"),
        ("amount:number is_fraud:flag online:flag ratio:gappy", "is_fraud"),
        ("weight:number cut:word price:number x:number y:number z:number", "price"),
        ("gender:pair renewed:answer colour:word tenure:number", "renewed"),
        ("label:word a:number b:flag", "label"),
    ],
)
def test_likeliest_target_comes_first(description, expected):
    names = suggest(description)
    assert names[0] == expected
    assert len(names) == len(description.split())


def test_identifier_in_last_position_is_offered_last():
    assert suggest("a:number won:flag b:number id:serial") == ["won", "b", "a", "id"]


def test_a_numeric_code_named_class_ranks_below_a_price():
    assert suggest("SubClass:number area:number price:number street:word")[0] == "price"
