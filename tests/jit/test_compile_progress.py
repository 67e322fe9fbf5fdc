import numba
import pytest

from workbench.base.errors import Cancelled
from workbench.base.progress import Progress
from workbench.jit.compile_progress import report_compilation
from workbench.jit.decorators import jit_helper


def test_cancelled_compilation_stops_at_the_next_function_and_can_resume():
    @jit_helper
    def double_value(value):
        return 2 * value

    @numba.njit
    def quadruple_value(value):
        return double_value(double_value(value))

    messages = []
    progress = Progress(lambda _fraction, text: (messages.append(text), progress.cancel()))
    with pytest.raises(Cancelled), report_compilation(progress):
        quadruple_value(1)
    assert messages == ["Compiling, which happens only at first use"]
    assert not double_value.signatures
    assert quadruple_value(3) == 12
