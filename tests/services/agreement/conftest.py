from tests.formats.exports.conftest import engine, pmml, postgresql
from tests.gui.conftest import _collect_on_this_thread, answers, workspace

__all__ = ["_collect_on_this_thread", "answers", "engine", "pmml", "postgresql", "workspace"]
