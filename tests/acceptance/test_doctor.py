import httpx

from tests.parts import chroma_contents, collection_url


def failing(report):
    return [check["name"] for check in report["checks"] if not check["ok"]]


def test_doctor_finds_and_repairs_a_store_that_differs(site, chroma):
    site.env["DROPDEX_CHROMA_URL"] = chroma.url
    for n in range(3):
        site.write(f"{n}.txt", f"Dock {n} opens at {n + 5} in the morning.")
    site.sync()
    whole = sorted(chroma_contents(site))
    assert site.json("doctor", code=0)["healthy"]

    url = collection_url(site)
    ids = httpx.post(f"{url}/get", json={}).json()["ids"]
    httpx.post(f"{url}/delete", json={"ids": ids[:1]})
    httpx.post(
        f"{url}/upsert",
        json={"ids": [ids[1], "stray"], "documents": ["Forged."] * 2, "embeddings": [[0.1] * 384] * 2},
    )
    site.write("late.txt", "Not yet seen.")
    assert failing(site.json("doctor", code=1)) == ["folder", "store"]
    (site.knowledge / "late.txt").unlink()
    site.run("doctor", "--repair", code=0)
    assert sorted(chroma_contents(site)) == whole

    chroma.stop()
    assert failing(site.json("doctor", code=1, DROPDEX_BROKER_URL=f"redis://127.0.0.1:{chroma.port}")) == [
        "store",
        "broker",
    ]


def test_compacting_leaves_no_deleted_text(site):
    def traces():
        files = [path for path in site.state.rglob("*") if path.is_file()]
        return [
            path.name for path in files if any(word in path.read_bytes() for word in (b"zanzibar", b"quokka"))
        ]

    site.write("kept.txt", "The ferry leaves at noon. The code word is quokka.")
    secret = site.write("secret.txt", "The vault opens to zanzibar.")
    site.sync()
    assert traces()
    secret.unlink()
    site.write("kept.txt", "The ferry leaves at noon.")
    site.run("doctor", "--compact", code=0)
    assert traces() == []

    site.start("up")
    site.write("secret.txt", "The vault opens to zanzibar.")
    site.settled()
    secret.unlink()
    site.run("doctor", "--compact", code=0)
    assert traces() == []
    assert chroma_contents(site) == [("kept.txt", "The ferry leaves at noon.")]
