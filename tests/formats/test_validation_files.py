import pytest

from workbench.base.errors import WorkbenchError
from workbench.formats.readers import read_pasted_text
from workbench.formats.validation_files import read_fold_file_plan

FOLDS = [0, 1, 2, 2, 1, 0]


def read_fold_numbers(directory, text):
    (directory / "folds.txt").write_text(text)
    return read_fold_file_plan(
        directory / "folds.txt", read_pasted_text("x,y\n" + "1,a\n" * 6)
    ).fold_file.numbers


@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("", "{fold}"),
        ("", "{fold:.18e}"),
        ("part\n", "{fold:02}"),
        ("# seed 4, stratified\nfold\n", "{fold}"),
        (",Fold,checked\n", "{row},{fold},yes"),
    ],
)
def test_fold_numbers_as_programs_write_them(tmp_path, top, line):
    text = top + "".join(line.format(row=row, fold=fold) + "\n" for row, fold in enumerate(FOLDS))
    assert read_fold_numbers(tmp_path, text).tolist() == FOLDS


@pytest.mark.parametrize("cell", ["1.5", "-1", "?", "test", "inf"])
def test_an_entry_that_is_no_fold_number_is_named(tmp_path, cell):
    with pytest.raises(WorkbenchError, match="Entry 4 of"):
        read_fold_numbers(tmp_path, f"0\n1\n2\n{cell}\n1\n0\n")
