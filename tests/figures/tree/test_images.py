import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from tests.support.trees import (
    SPECIAL_CHARACTER_NAMES,
    make_chain_tree,
    make_random_tree,
    make_special_character_tree,
    make_tennis_tree,
)
from workbench.base.errors import WorkbenchError
from workbench.figures.tree.export import (
    create_page_layout,
    render_tree_image,
    render_tree_svg,
    save_tree_image,
)
from workbench.figures.tree.options import ImageOptions
from workbench.formats.exports.graphs import write_dot, write_graphml

pytestmark = pytest.mark.usefixtures("qapp")


def get_pixels(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4).astype(int)


def test_svg_holds_every_name_as_real_text():
    svg = ElementTree.fromstring(
        render_tree_svg(make_special_character_tree(), ImageOptions(title='R&D <b> font-family="x"\x01'))
    )
    texts = [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert all(texts.count(name) == 3 for name in SPECIAL_CHARACTER_NAMES)
    assert {"<i>A&B", 'R&D <b> font-family="x" '} <= set(texts)


def test_svg_and_png_show_the_same():
    image = render_tree_image(make_tennis_tree(), ImageOptions(dpi=192))
    rendered = QImage(image.size(), QImage.Format.Format_ARGB32)
    with QPainter(rendered) as painter:
        QSvgRenderer(render_tree_svg(make_tennis_tree()).encode()).render(painter)
    assert np.mean(np.abs(get_pixels(image) - get_pixels(rendered)) > 100) < 0.01


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")
def test_pdf_holds_real_text(tmp_path):
    save_tree_image(make_special_character_tree(), tmp_path / "tree.pdf")
    text = subprocess.run(["pdftotext", tmp_path / "tree.pdf", "-"], capture_output=True, text=True).stdout
    assert all(name in text for name in SPECIAL_CHARACTER_NAMES if name.isascii())


@pytest.mark.parametrize("page", [None, "slide", "a4"])
@pytest.mark.parametrize("horizontal", [False, True])
def test_nothing_is_cut_off(page, horizontal):
    options = ImageOptions("A long title " * 12, transparent=True, dpi=96, page=page, across=horizontal)
    opaque = get_pixels(render_tree_image(make_random_tree(1, 25), options))[:, :, 3] > 0
    assert opaque.any()
    assert opaque.sum() == opaque[5:-5, 5:-5].sum()


def test_resolution_and_page_set_the_size(tmp_path):
    save_tree_image(make_tennis_tree(), tmp_path / "slide.PNG", ImageOptions(dpi=144, page="slide"))
    image = QImage(str(tmp_path / "slide.PNG"))
    assert (image.width(), image.height(), round(image.dotsPerMeterX() * 0.0254)) == (1920, 1080, 144)
    assert image.pixelColor(0, 0).name() == "#ffffff"


def test_each_box_is_whole_on_some_tiled_page(tmp_path):
    tree, options = make_random_tree(4, 150, longest=20), ImageOptions(tiled=True)
    sheet = create_page_layout(tree, options)
    windows = np.array([tile.window.getCoords() for tile in sheet.tiles])
    areas = sheet.drawing.areas[:, None]
    assert (
        ((areas[..., :2] >= windows[:, :2]) & (areas[..., 2:] <= windows[:, 2:]))
        .all(axis=2)
        .any(axis=1)
        .all()
    )
    save_tree_image(tree, tmp_path / "tiles.pdf", options)
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "tiles.pdf").read_bytes())) == len(windows) > 1


@pytest.mark.parametrize(
    ("name", "advice"), [("a.png", "SVG or a tiled PDF"), ("a.pdf", "tile it"), ("a.gif", ".svg")]
)
def test_what_cannot_be_written_is_explained(tmp_path, name, advice):
    (tmp_path / name).write_text("old")
    with pytest.raises(WorkbenchError, match=advice):
        save_tree_image(make_chain_tree(400), tmp_path / name)
    assert (tmp_path / name).read_text() == "old"


def test_no_display_is_needed(tmp_path):
    script = (
        "import sys, pathlib; from tests.support.trees import make_tennis_tree;"
        "from workbench.figures.tree.export import save_tree_image;"
        "save_tree_image(make_tennis_tree(), pathlib.Path(sys.argv[1]))"
    )
    bare = {
        key: value for key, value in os.environ.items() if "DISPLAY" not in key and not key.startswith("QT_")
    }
    subprocess.run([sys.executable, "-c", script, tmp_path / "tree.png"], env=bare, check=True)
    assert QImage(str(tmp_path / "tree.png")).width() > 500


def test_graphml_reads_back(tmp_path):
    write_graphml(make_special_character_tree(), tmp_path / "tree.graphml")
    graph = nx.read_graphml(tmp_path / "tree.graphml")
    assert nx.is_arborescence(graph)
    assert [label for *_, label in graph.edges(data="label")] == [
        f"<i>A&B = {name}" for name in SPECIAL_CHARACTER_NAMES
    ]
    assert (graph.nodes["0"]["rows"], graph.nodes["1"]["rows of <=50K"], graph.nodes["7"]["decision"]) == (
        24,
        3,
        "晴れ",
    )


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_every_name_literally(tmp_path):
    write_dot(make_special_character_tree(), tmp_path / "tree.dot")
    svg = subprocess.run(["dot", "-Tsvg", tmp_path / "tree.dot"], capture_output=True, check=True).stdout
    texts = {element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}
    assert {*SPECIAL_CHARACTER_NAMES, *(f"<i>A&B = {name}" for name in SPECIAL_CHARACTER_NAMES)} <= texts


def test_dot_has_a_line_for_each_node_and_branch(tmp_path):
    write_dot(make_tennis_tree(), tmp_path / "tree.dot")
    text = (tmp_path / "tree.dot").read_text(encoding="utf-8")
    assert re.findall(r"(\d) -> (\d)", text) == [
        (str(parent), str(child)) for child, parent in enumerate("0002233", 1)
    ]
    assert '3 -> 7 [label="humidity > 77.5 (or missing)"' in text
