"""Small real files, and a look into Chroma from outside."""

import io
import zipfile

import httpx

from dropdex.config.loader import load_settings
from dropdex.ledger import Ledger, indexes
from dropdex.store.client import store_url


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
    settings = load_settings(site.root, site.env)
    ledger = Ledger(settings.state)
    base = (
        f"{store_url(settings, ledger)}/api/v2/tenants/default_tenant/databases/default_database/collections"
    )
    return f"{base}/{httpx.get(f'{base}/{indexes.live(ledger.db).collection}').json()['id']}"


def chroma_contents(site):
    """The (source, text) of every record in the live collection."""
    found = httpx.post(f"{collection_url(site)}/get", json={"include": ["documents", "metadatas"]}).json()
    return [
        (metadata["source"], text)
        for metadata, text in zip(found["metadatas"], found["documents"], strict=True)
    ]
