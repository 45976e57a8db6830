import httpx
import pytest

from tests.parts import chroma_contents, collection_url


def failing(report):
    return [check["name"] for check in report["checks"] if not check["ok"]]


@pytest.mark.slow
def test_doctor_finds_and_repairs_a_store_that_differs(site, chroma):
    site.env["DROPDEX_CHROMA_URL"] = chroma.url
    for n in range(3):
        site.write(f"{n}.txt", f"Dock {n} opens at {n + 5} in the morning.")
    site.sync()
    expected = sorted(chroma_contents(site))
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
    assert sorted(chroma_contents(site)) == expected


@pytest.mark.slow
def test_doctor_names_a_store_and_a_broker_that_are_down(site, chroma):
    site.env["DROPDEX_CHROMA_URL"] = chroma.url
    site.write("dock.txt", "The dock opens at five.")
    site.sync()
    chroma.stop()
    report = site.json("doctor", code=1, DROPDEX_BROKER_URL=f"redis://127.0.0.1:{chroma.port}")
    assert failing(report) == ["store", "broker"]


def traces(site):
    """The state files that contain one of the deleted words."""
    files = [path for path in site.state.rglob("*") if path.is_file()]
    return [path.name for path in files if any(w in path.read_bytes() for w in (b"zanzibar", b"quokka"))]


def test_compacting_leaves_no_deleted_text(site):
    site.write("kept.txt", "The ferry leaves at noon. The code word is quokka.")
    secret = site.write("secret.txt", "The vault opens to zanzibar.")
    site.sync()
    assert traces(site)
    secret.unlink()
    site.write("kept.txt", "The ferry leaves at noon.")
    site.run("doctor", "--compact", code=0)
    assert traces(site) == []


@pytest.mark.slow
def test_compacting_while_a_watcher_runs_leaves_no_deleted_text(site):
    site.write("kept.txt", "The ferry leaves at noon.")
    site.start("up")
    secret = site.write("secret.txt", "The vault opens to zanzibar.")
    site.settled()
    secret.unlink()
    site.run("doctor", "--compact", code=0)
    assert traces(site) == []
    assert chroma_contents(site) == [("kept.txt", "The ferry leaves at noon.")]
