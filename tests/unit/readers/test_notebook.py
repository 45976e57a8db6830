import base64
import json


def test_text_code_and_output_are_read_without_pictures(read):
    picture = base64.b64encode(bytes(range(256)) * 3).decode()
    table = "<table>\n\n<tr><th>City</th><th>Rain</th></tr>\n    <tr><td>Oslo</td><td>763</td></tr></table>"
    outputs = [
        {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[32mdone\x1b[0m\n"]},
        {"data": {"image/png": picture, "text/plain": ["<Figure size 640x480 with 1 Axes>"]}},
        {"data": {"text/html": [table], "text/plain": ["City Rain"]}},
        {"ename": "KeyError", "evalue": "'snow'", "traceback": ["..."]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Rain\n", f"Totals. ![](data:image/png;base64,{picture})"]},
        {"cell_type": "code", "source": ["# A comment\n", "plot(rain)"], "outputs": outputs},
    ]
    result = read(json.dumps({"cells": cells}), "a.ipynb")
    assert result.texts == [
        *("Rain", "Totals.", "# A comment", "plot(rain)", "100%", "done"),
        *("City: Oslo | Rain: 763", "KeyError: 'snow'"),
    ]
    assert {block.headings for block in result.blocks} == {("Rain",)}
