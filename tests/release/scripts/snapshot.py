"""Prints all that the public API shows of the project in this folder."""

import json
from dataclasses import asdict

import dropdex

kb = dropdex.connect()
status = kb.status()
paths = [file.path for file in status.files]
passages = {path: kb.search("everything", scopes=path, limit=100).hits for path in paths}
snapshot = {
    "project": {"name": status.project, "embedder": status.embedder},
    "files": {path: asdict(kb.status(path).files[0]) for path in paths},
    "passages": {
        path: [asdict(hit) for hit in sorted(hits, key=lambda hit: hit.text)]
        for path, hits in passages.items()
    },
    "alerts": {alert.id: asdict(alert) for alert in kb.alerts(resolved=True)},
    "facts": [asdict(fact) for fact in kb.facts()],
    "proposals": [asdict(fact) for fact in kb.facts(proposed=True)],
    "recalled": [fact.text for fact in kb.recall("How to contact Asha?", scope="customer", limit=1).facts],
}
snapshot["library"] = {}
if hasattr(kb, "documents"):  # Not in the first release, which also stored no tables.
    has_tables = kb.outline("product/prices.csv").tables
    snapshot["library"] = {
        "documents": asdict(kb.documents(["handbook", "product"])),
        "filtered": [each.source for each in kb.documents(where={"format": "csv"}, exclude="bank").documents],
        "read": asdict(kb.read("handbook/safety.docx", heading="Safety")),
        "total": kb.query("product/prices.csv", 'SELECT sum("Price") FROM t1').rows if has_tables else None,
        "upload": [hit.text for hit in passages.get("uploads/ferries.txt", ())],
    }
print(json.dumps(snapshot, default=str))
