import pytest


def test_records_become_one_table_across_batches(read):
    rows = "".join(
        f'<part id="{n}"><name>Bolt</name><price unit="EUR">{n}.50</price></part>' for n in range(5000)
    )
    result = read(f"<stock><site>Leeds</site>{rows}</stock>", "a.xml")
    assert result.texts[:2] == ["site: Leeds", "id: 0 | name: Bolt | price: 0.50 | price.unit: EUR"]
    assert len(result.blocks) == 5001 and len({id(block.table) for block in result.blocks[1:]}) == 1
    assert {block.headings for block in result.blocks[1:]} == {("stock", "part")}


def test_nested_records_keep_their_owner(read):
    lines = '<line sku="A" n="1"/><line sku="B" n="2"/>'
    result = read(f'<orders><order id="7">{lines}</order><order id="8">{lines}</order></orders>', "a.xml")
    assert (result.texts[-1], result.blocks[-1].headings) == ("sku: B | n: 2", ("orders", "order 8", "line"))


def test_prose_keeps_its_inline_elements_and_entities(read):
    text = "<!DOCTYPE a [<!ENTITY co 'Acme'>]><a><sec><title>Water</title><p>H<sub>2</sub>O&nbsp;by &co;.</p></sec></a>"
    last = read(text, "a.xml").blocks[-1]
    assert (last.kind, last.text, last.headings) == ("paragraph", "H2O by Acme.", ("a", "sec Water"))


@pytest.mark.parametrize("encoding", ["utf-16", "shift_jis", "utf-8-sig"])
def test_the_declared_encoding(read, encoding):
    text = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?><a><b>会議は月曜日です</b></a>'
    assert read(text.encode(encoding), "a.xml").texts == ["b: 会議は月曜日です"]


def test_an_external_entity_is_not_loaded(read, tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    text = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]><a><b>Before &x; after</b></a>'
    assert read(text, "a.xml").texts == ["b: Before after"]


def test_entities_that_multiply_are_refused(problem):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    assert problem(f'<!DOCTYPE a [<!ENTITY e0 "ha ha">{entities}]><a>&e10;</a>', "a.xml").code == "too_large"


def test_a_cut_file_names_the_line(problem):
    assert "line 2" in problem("<a>\n<b>Text</b", "a.xml").message
