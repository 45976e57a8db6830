"""Small real files, and a look into Chroma from outside."""

import io
import zipfile

from dropdex.config.loader import load_settings
from dropdex.ledger import Ledger
from dropdex.ledger.pipeline import indexes
from tests.faults.contents import call_chroma, in_ledger


def pdf(*pages, password=None):
    from reportlab.pdfgen.canvas import Canvas

    buffer = io.BytesIO()
    canvas = Canvas(buffer, encrypt=password, invariant=True)
    for text in pages:
        canvas.drawString(72, 500, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def zip_of(members):
    """The same members always give the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def collection_url(site):
    """Of the live collection, on the server at `chroma_url`."""
    settings = load_settings(site.root, site.env)
    name = indexes.live(Ledger(settings.state).db).collection
    base = f"{settings.chroma_url}/api/v2/tenants/default_tenant/databases/default_database/collections"
    return f"{base}/{call_chroma(settings.chroma_url, 'GET', f'/{name}')['id']}"


def chroma_contents(site):
    """The (source, text) of every record in the live collection. For the embedded Chroma, the ledger has those."""
    ledger, url = in_ledger(site.state), load_settings(site.root, site.env).chroma_url
    server = url or ledger.chroma_socket
    place = f"/{call_chroma(server, 'GET', f'/{ledger.collection}')['id']}/get"
    if not url:
        return [ledger.records[id][:2] for id in call_chroma(server, "POST", place, {"include": []})["ids"]]
    found = call_chroma(server, "POST", place, {"include": ["documents", "metadatas"]})
    return [
        (metadata["source"], text)
        for metadata, text in zip(found["metadatas"], found["documents"], strict=True)
    ]
