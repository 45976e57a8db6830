"""Letters in the Symbol font are Greek, whatever the file maps them to."""

import io

import pypdf
import pytest
from pypdf.generic import ArrayObject, DecodedStreamObject, NameObject, NumberObject


@pytest.mark.parametrize("target", ["03BC", "F06D", "006D"])
@pytest.mark.parametrize("font", ["/Symbol", "/BAAAAA+OpenSymbol"])
def test_micrograms_are_not_milligrams(read, pdf, target, font):
    def mu(canvas):
        canvas.setFont("Symbol", 10)
        canvas.drawString(110, 700, "µ")

    data = pdf([(72, 700, "Take 50"), mu, (115.8, 700, "g of the mixture")])
    writer, mapping = pypdf.PdfWriter(clone_from=io.BytesIO(data)), DecodedStreamObject()
    mapping.set_data(f"1 beginbfchar <6D> <{target}> endbfchar".encode())
    entries = {"/ToUnicode": writer._add_object(mapping), "/BaseFont": NameObject(font)}
    entries |= {"/FirstChar": NumberObject(0x6D), "/LastChar": NumberObject(0x6D)}
    entries |= {"/Widths": ArrayObject([NumberObject(576)]), "/Encoding": NameObject("/WinAnsiEncoding")}
    writer.pages[0]["/Resources"]["/Font"]["/F2"].update(
        {NameObject(key): each for key, each in entries.items()}
    )
    writer.write(buffer := io.BytesIO())
    assert read(buffer.getvalue(), "a.pdf").texts == ["Take 50 μg of the mixture"]
