"""XML and JSON past the row limit are refused before they are read, and a file at the limit is not."""

import pytest

from dropdex import readers
from dropdex.config.settings import Limits, ReaderSettings
from dropdex.errors import Unreadable

ROWS = 3_000
FILES = {
    "children.xml": "<r>" + "<o>\n <id>1</id><tag>a</tag><tag>b</tag>\n</o>\n" * ROWS + "</r>",
    "attributes.xml": "<r>" + '<x:o id="1"/>' * ROWS + "</r>",
    "nested.xml": "<r>" + '<o><l n="1"/><l n="2"/><l n="3"/></o>' * (ROWS // 3) + "</r>",
    "twice.xml": "<r>" + '<o><from><c id="1"/></from><to><c id="2"/></to></o>' * ROWS + "</r>",
    "comments.xml": "<r>" + '<o id="1"><![CDATA[<o a=""/><o a=""/>]]><!-- <o a=""/><o a=""/> --></o>' * ROWS + "</r>",
    "prose.xml": "<r>" + '<o id="1"/>' * ROWS + '<p n="1">See <a n="1"/><a n="2"/></p>' * 9 + "</r>",
    "objects.json": "[" + ",".join(['{"id": NaN, "of": {"id": "}, {\\"id\\""}}'] * ROWS) + "]",
    "scalars.json": "[" + ",".join(['{"a": [1]}, 7'] * ROWS) + "]",
    "arrays.json": '{"a": [' + ",".join(["[1, [2]]"] * (ROWS - 9)) + '], "b": [' + ",".join(["[1]"] * 9) + "]}",
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_a_file_at_the_limit_is_read(read, name):
    assert len(read(FILES[name], name, rows=ROWS).blocks) >= ROWS - 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_one_row_too_many_is_refused_at_the_start(name, encoding):
    document = readers.read(FILES[name].encode(encoding), name, ReaderSettings(Limits(rows=ROWS - 1)))
    blocks = []
    with pytest.raises(Unreadable, match="more than 2,999 rows"):
        blocks.extend(document.blocks)
    assert len(blocks) < 100
