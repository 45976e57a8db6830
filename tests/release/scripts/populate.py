"""Adds facts, proposals and a document to the project in this folder, and acknowledges its failed files."""

import json

import dropdex

kb = dropdex.connect()
wrong = kb.remember("Asha prefers contact by phone.", scope="customer/asha", categories=["contact"])
kb.remember("Asha prefers contact by email.", scope="customer/asha", replaces=wrong.id, importance=0.8)
kb.remember("Ben's discount is 12%.", scope="customer/ben", source="ticket 4711", expires="2099-01-01")
kb.propose("The draft is in review.", scope="scratch")
kb.propose("Asha pays late.", scope="customer/asha", categories=["billing"], importance=0.7, source="agent")
kb.propose("Ben has moved to Łódź.", scope="customer/ben", expires="2099-01-01")
kb.add("The office closes on the first Monday of August.", scope="handbook", name="closing.md")
if hasattr(kb, "upload"):
    kb.upload(b"Ferries sail at six.", "uploads/ferries.txt")
(alert,) = [alert for alert in kb.alerts() if alert.kind == "file_failed"]
print(json.dumps(kb.acknowledge(alert.id).id))
