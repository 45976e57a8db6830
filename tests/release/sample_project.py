"""The settings and documents of the project that a release builds."""

import io

import docx
import openpyxl
import pptx
from reportlab.pdfgen.canvas import Canvas

BROKEN_PDF = b"%PDF-1.7\nnothing follows"
FILM = b"\0\0\0\x18ftypmp42" + bytes(100)

SETTINGS = """
project = "support"
knowledge_dir = "knowledge"
state_dir = ".dropdex"
ignore = ["drafts", "*.log"]
follow_symlinks = true
scan_seconds = 20
settle_seconds = 0.1
grace_seconds = 0
workers = 1
listen = "127.0.0.1:0"
log_format = "json"
chroma_timeout = 30
chroma_headers = {{ X-Team = "support" }}
alert_urls = ["{everything}"]
heartbeat_url = "{heartbeat}"
heartbeat_seconds = 120

[alerts]
secret = "shared"
repeat_hours = 12
channels = [{{ url = "{media}", severity = "info", scopes = ["media"], secret = "media only" }}]

[embedder]
provider = "onnx"
config = {{ model_name = "Xenova/all-MiniLM-L6-v2", precision = "int8" }}

[limits]
file_mb = 50
pages = 500
rows = 10000
unpacked_mb = 200
image_megapixels = 40
nesting = 50
job_seconds = 200
job_memory_mb = 3000
free_disk_mb = 10

[pdf]
passwords = ["wrong", "sesame"]

[[files]]
glob = "bank/*.csv"
encoding = "cp1250"
delimiter = ";"
header = false

[facts]
agents = "approve"
relevance_weight = 0.6
recency_weight = 0.1
importance_weight = 0.3
half_life_days = 90
scopes = {{ scratch = "allow", legal = "off" }}
"""


def documents():
    """Each path with its bytes, and a phrase that a search must find in it."""
    return {
        "handbook/leave.md": (b"# Leave\n\nParental leave lasts sixteen weeks.\n", "sixteen weeks"),
        "handbook/café.txt": ("The café opens at eight.".encode(), "café opens"),
        "handbook/travel.html": (b"<h1>Travel</h1><p>Taxis need a receipt.</p>", "need a receipt"),
        "handbook/safety.docx": (_word("Safety", "Helmets are worn in the yard."), "Helmets are worn"),
        "handbook/welcome.pptx": (_slides("Badges are issued at reception."), "issued at reception"),
        "product/prices.csv": (b"Plan,Seats,Price\nStarter,5,40\nGrowth,50,310\n", "Growth"),
        "product/stock.xlsx": (_workbook([["Part", "Count"], ["Gasket", 17]]), "Gasket"),
        "product/ports.json": (b'{"service": "billing", "port": 8443}', "8443"),
        "product/manual.pdf": (pdf("Descale the boiler every spring."), "Descale the boiler"),
        "customer/asha/contract.pdf": (pdf("The contract renews in March.", "sesame"), "renews in March"),
        "customer/ben/contract.txt": (b"The contract renews in July.", "renews in July"),
        "bank/may.csv": ("Łódź;120\nPlzeň;75\n".encode("cp1250"), "Plzeň"),
    }


def write(project, files):
    for path, content in files.items():
        file = project / "knowledge" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def pdf(text, password=None):
    canvas = Canvas(None, encrypt=password)
    canvas.drawString(72, 720, text)
    return canvas.getpdfdata()


def _word(heading, text):
    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(text)
    return _saved(document)


def _slides(title):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    return _saved(deck)


def _workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return _saved(book)


def _saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()
