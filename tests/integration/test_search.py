import random
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

import dropdex
from dropdex.blocks import Block, Chunk
from dropdex.embedders import Pin
from dropdex.ledger import indexes, passages, records
from dropdex.search import vectors
from dropdex.search.searcher import Searcher
from dropdex.store import Store
from tests.harness import free_port
from tests.unit.search.shelf import Shelf

REFUND = "Refunds are paid within 14 days of the return."
LEAVE = "Parental leave lasts sixteen weeks."
PARAPHRASE = "When do I get my money back?"
NEAR_TWINS = {
    "A17": "Valve A17 opens at dawn.",
    "A18": "Valve A18 opens at dawn.",
    "A170": "Valve A170 opens at dawn.",
    "4.2": "Release 4.2 mends the login.",
    "4.1": "Release 4.1 mends the login.",
    "14.2": "Release 14.2 mends the login.",
    "ERR_CONN_RESET": "ERR_CONN_RESET means that the link dropped.",
    "ERR_CONN_REFUSED": "ERR_CONN_REFUSED means that the link dropped.",
    "C++": "The driver is written in C++.",
    "C#": "The driver is written in C#.",
    "Zoe Bronte": "Zoë Brontë signs the permits.",
    "René Sáez": "Rene Saez signs the permits.",
    "京都": "本社は京都にあります。",
    "東京": "本社は東京にあります。",
    "上海": "仓库在上海附近。",
    "海上": "仓库在海上平台。",
}
IN_OTHER_LANGUAGES = [
    ("Когда закрывают мосты?", "Мост закрывается в полночь.", "Паром уходит утром."),
    ("متى يغلق جسر المدينة؟", "يغلق الجسر في منتصف الليل.", "تغادر العبارة في الصباح."),
    ("पुलों को कब बंद करते हैं?", "पुल आधी रात को बंद होता है।", "नौका सुबह निकलती है।"),
    ("สะพานปิดเมื่อไหร่", "สะพานจะปิดตอนเที่ยงคืน", "เรือข้ามฟากออกตอนเช้า"),
    ("Köprüler ne zaman kapanır?", "Köprü gece yarısı kapanıyor.", "Vapur sabah kalkıyor."),
    ("Khi nào cầu đóng?", "Cây cầu đóng lúc nửa đêm.", "Câu lạc bộ đông người."),
    ("Πότε κλείνουν οι γέφυρες;", "Η γέφυρα κλείνει τα μεσάνυχτα.", "Το πλοίο φεύγει το πρωί."),
    ("橋はいつ閉まりますか", "橋は真夜中に閉まります。", "船は朝に出ます。"),
]


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path / "project")
    shelf.put("shop/refunds.md", REFUND)
    shelf.put("hr/leave.md", LEAVE)
    return shelf


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    shelf = Shelf(tmp_path_factory.mktemp("library"))
    others = [text for _, *texts in IN_OTHER_LANGUAGES for text in texts]
    for number, text in enumerate([*NEAR_TWINS.values(), *others, REFUND, LEAVE], 500):
        shelf.put(f"{number}.txt", text)
    return shelf


def filler(count, text="Berth {} takes cargo ships."):
    return [Chunk(text.format(number)) for number in range(count)]


@pytest.mark.parametrize("query", NEAR_TWINS)
def test_exact_things_are_found_exactly(library, query):
    first = library.hits(query)[0]
    assert (first.text, first.weak) == (NEAR_TWINS[query], False)


@pytest.mark.parametrize(("query", "answer", "_"), IN_OTHER_LANGUAGES)
def test_questions_in_other_languages_find_inflected_words(library, query, answer, _):
    assert library.hits(query)[0].text == answer


@pytest.mark.parametrize(
    "query",
    [
        '"refunds',
        "refunds AND NOT paid",
        "NEAR(refunds days)",
        "terms: refunds*",
        "-refunds^",
        "refunds\0'; --",
    ],
)
def test_operators_are_only_text(library, query):
    assert library.hits(query)[0].text == REFUND


@pytest.mark.parametrize("query", ["?", '"', "*", "\u0301", "🙂", "\ud800"])
def test_a_query_without_words_gets_no_hits(library, query):
    assert library.hits(query) == []


def test_the_end_of_a_very_long_query_counts(library):
    rng = random.Random(1)
    noise = " ".join("".join(rng.choices("qxzjk", k=9)) for _ in range(1000))
    assert library.hits(f"{noise} ERR_CONN_RESET")[0].text == NEAR_TWINS["ERR_CONN_RESET"]


def test_meaning_finds_what_shares_no_word(shelf):
    first, second = shelf.hits(PARAPHRASE)
    assert (first.text, first.weak, second.weak) == (REFUND, False, True)
    assert 0 <= second.score < first.score <= 1


@pytest.mark.parametrize("query", ["Who won the cup in 1998?", "Сколько весит слон?", "大象有多重？"])
def test_a_question_that_nothing_touches_gets_only_weak_hits(library, query):
    assert all(hit.weak for hit in library.hits(query))


def test_a_hit_says_where_it_is(shelf):
    shelf.put("a.pdf", [Block("paragraph", "Tugs are free.", headings=("Port", "Fees"), page=4)])
    shelf.put("b.xlsx", [Block("row", cells=(("Pilot", "Imani"),), sheet="Crew", row=7)])
    assert shelf.hits("tugs")[0].citation == "a.pdf, page 4, Port > Fees"
    assert shelf.hits("Imani")[0].citation == "b.xlsx, sheet Crew, row 7"


def test_path_and_heading_tell_like_passages_apart(shelf):
    for year in (2021, 2022, 2023):
        shelf.put(
            f"ACME_{year}_10K.pdf", [Block("paragraph", "Revenue rose.", headings=(f"Unit {year - 2000}",))]
        )
    assert shelf.sources("Acme revenue in FY2022")[0] == "ACME_2022_10K.pdf"
    assert shelf.sources("revenue of unit 23")[0] == "ACME_2023_10K.pdf"


def test_a_passage_gains_from_what_the_one_before_it_names(shelf):
    for name, ship, year in (("a.txt", "Halcyon", 1911), ("b.txt", "Petrel", 1923)):
        shelf.put_chunks(name, [Chunk(f"The {ship} was a steamer."), Chunk(f"She sank in {year}.")])
    for ship, year in (("Halcyon", 1911), ("Petrel", 1923)):
        hits = shelf.hits(f"Which year is it that the {ship} sank?")
        assert next(hit.text for hit in hits if "sank" in hit.text) == f"She sank in {year}."


def test_repeated_text_does_not_fill_the_list(shelf):
    notice = "Refunds are at our discretion."
    shelf.put_chunks("footers.txt", [Chunk(notice)] * 500 + [Chunk(notice.replace(" ", "  "))])
    shelf.put("copy.txt", notice)
    texts = [hit.text for hit in shelf.hits("Are refunds at our discretion?", limit=3)]
    assert texts == [notice, REFUND, LEAVE]


def test_limit_and_budget_cap_the_hits(shelf):
    assert len(shelf.hits("refunds", limit=1)) == 1
    assert len(shelf.hits("refunds", budget=len(REFUND + LEAVE))) == 2
    assert [hit.text for hit in shelf.hits("refunds", budget=len(REFUND + LEAVE) - 1)] == [REFUND]
    assert [hit.text for hit in shelf.hits("refunds", budget=12)] == ["Refunds are…"]


def test_a_large_limit_is_filled(shelf):
    shelf.put_chunks("berths.txt", filler(150))
    assert len(shelf.hits("anything", limit=140)) == 140


def test_scopes_match_whole_segments_and_keep_facts_apart(shelf):
    for path in ("c/asha/a.md", "c/ashagrace/a.md", "c/Asha/a.md", "c/asha/_facts/f.md"):
        shelf.put(path, f"Refunds for {path} go by card.")
    assert shelf.sources("refunds", scopes="c/asha") == ["c/asha/a.md"]
    assert sorted(shelf.sources("refunds", scopes=["c/asha/a.md", "hr"])) == ["c/asha/a.md", "hr/leave.md"]
    assert shelf.sources("refunds", scopes="c/ash") == []
    assert "c/asha/_facts/f.md" not in shelf.sources("refunds")
    assert shelf.sources("refunds", scopes="c/asha/_facts") == []


def test_files_outside_the_scope_change_no_score(shelf):
    before = shelf.hits("refunds paid late", scopes="shop")
    shelf.put_chunks("other/refunds.txt", filler(30, "Refunds for berth {}."))
    assert shelf.hits("refunds paid late", scopes="shop") == before


def test_only_the_live_version_answers(shelf):
    shelf.hits("refunds")
    shelf.put_chunks("shop/refunds.md", filler(150, "Refunds take {} days."), publish=False)
    result = shelf.view.search("refunds take days")
    assert [(hit.text, hit.stale) for hit in result.hits] == [(REFUND, True), (LEAVE, False)]
    assert [warning.paths for warning in result.warnings] == [("shop/refunds.md",)]
    assert shelf.view.search("refunds", scopes="hr").warnings == []

    shelf.put("shop/refunds.md", "Refunds are instant.")
    assert [hit.text for hit in shelf.hits(PARAPHRASE)] == ["Refunds are instant.", LEAVE]
    shelf.remove("shop/refunds.md")
    assert shelf.sources("refunds") == ["hr/leave.md"]


def test_a_large_file_on_its_way_in_changes_no_answer(shelf):
    before = shelf.hits("refunds paid late")
    shelf.put_chunks("ledger.csv", [Chunk("Refunds were late.")] * 300, publish=False)
    assert shelf.hits("refunds paid late") == before


def test_a_scope_whose_files_are_all_deleted_has_no_hits(shelf):
    shelf.remove("hr/leave.md")
    assert shelf.hits("leave", scopes="hr") == []


def test_a_switch_of_index_is_seen_at_once(shelf):
    shelf.hits("refunds")
    shelf.begin_index(shelf.index.pin)
    shelf.put("new.md", "Refunds are instant.")
    assert "new.md" not in shelf.sources("refunds")
    with shelf.ledger.transaction() as db:
        indexes.switch(db)
    assert shelf.sources("refunds") == ["new.md"]


def test_a_project_that_was_never_synced_says_so(tmp_path):
    (tmp_path / "knowledge").mkdir()
    result = dropdex.connect(tmp_path).search("refunds")
    assert (result.hits, [warning.code for warning in result.warnings]) == ([], ["not_indexed"])


def test_keywords_answer_with_a_warning_when_the_embedder_is_gone(shelf, monkeypatch):
    shelf.put("hr/refunds.md", "Refunds of travel need a receipt.")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    keyless = Pin("openai", "text-embedding-3-small", endpoint=f"http://127.0.0.1:{free_port()}/v1")
    with shelf.ledger.transaction() as db:
        indexes.set_pin(db, shelf.index.id, keyless)
    result = shelf.view.search("How are refunds paid?", scopes="shop")
    assert [(hit.text, hit.weak) for hit in result.hits] == [(REFUND, False)]
    assert [warning.code for warning in result.warnings] == ["embedder_unavailable"]
    assert "Only keywords" in result.warnings[0].message


def test_threads_get_the_answers_that_one_gets(library):
    queries = [query for query, *_ in IN_OTHER_LANGUAGES] + list(NEAR_TWINS)
    shared = dropdex.connect(library.settings.root)
    with ThreadPoolExecutor(6) as pool:
        assert [result.hits for result in pool.map(shared.search, queries)] == list(
            map(library.hits, queries)
        )


def test_no_term_of_a_removed_record_is_left_after_optimizing(shelf):
    shelf.put("secret.md", "The password is zyzzyva.")
    shelf.remove("secret.md")
    with shelf.ledger.transaction() as db:
        passages.remove_keywords(db, shelf.index.id, [*records.retired(db, shelf.index.id, 10), 10**6])
        passages.optimize_keywords(db, shelf.index.id)
        db.execute("DELETE FROM texts WHERE text LIKE '%zyzzyva%'")
    shelf.ledger.vacuum()
    assert b"zyzz" not in shelf.ledger.path.read_bytes()
    assert shelf.sources("refunds")[0] == "shop/refunds.md"


@pytest.fixture
def large(monkeypatch):
    """Makes an index of a few chunks count as too large to scan."""
    monkeypatch.setattr(vectors, "_FEW", 2)


def test_chroma_and_the_ledger_give_the_same_hits(tmp_path, chroma, large, monkeypatch):
    shelf = Shelf(tmp_path / "project")
    with closing(Store(chroma.url, shelf.index.collection, 60, {})) as shelf.store:
        shelf.store.create()
        # Few and one at a time, so that Chroma's graph links them all and its answer is exact.
        shelf.put("shop/refunds.md", REFUND)
        for number in range(10):
            shelf.put(f"port/{number}.txt", f"Berth {number} takes cargo ships.")
            shelf.put(f"shop/{number}.txt", f"Aisle {number} has lamps.")
    cases = [(PARAPHRASE, None), (PARAPHRASE, ("shop",)), ("Where do vessels dock?", ("shop",))]
    exact = [shelf.hits(query, scopes=scopes, limit=8) for query, scopes in cases]
    assert exact[0][0].text == REFUND and [len(hits) for hits in exact] == [8, 8, 8]

    searcher = Searcher(replace(shelf.settings, chroma_url=chroma.url), shelf.ledger)

    def answers():
        return [searcher.search(query, scopes=scopes, limit=8).hits for query, scopes in cases]

    with monkeypatch.context() as patch:
        patch.delattr(vectors.Vectors, "_scan")
        patch.setattr(vectors, "_PATIENCE", 60)
        assert answers() == exact
    chroma.stop()
    assert answers() == exact


def test_a_hung_chroma_is_not_asked_at_every_search(shelf, large):
    shelf.put_chunks("berths.txt", filler(20))
    with socket.create_server(("127.0.0.1", port := free_port())) as hung:
        settings = replace(shelf.settings, chroma_url=f"http://127.0.0.1:{port}", chroma_timeout=0.2)
        searcher = Searcher(settings, shelf.ledger)
        for _ in range(3):
            assert searcher.search(PARAPHRASE, scopes=None, limit=1).hits[0].text == REFUND
        hung.setblocking(False)
        hung.accept()[0].close()
        with pytest.raises(BlockingIOError):
            hung.accept()
