import random
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

import dropdex
from dropdex.embedders import Pin
from dropdex.freshness import Freshness
from dropdex.ledger.pipeline import indexes, keywords, records
from dropdex.model.content.blocks import Block, Chunk
from dropdex.model.search_request import SearchRequest
from dropdex.search.ranking import vectors
from dropdex.search.searcher import Searcher
from dropdex.store.client import ChromaClient
from tests.harness import free_port
from tests.unit.search.indexed_project import IndexedProject

REFUND = "Refunds are paid within 14 days of the return."
LEAVE = "Parental leave lasts sixteen weeks."
PARAPHRASE = "When do I get my money back?"
SIMILAR_TEXTS = {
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
def project(tmp_path):
    project = IndexedProject(tmp_path / "project")
    project.put("shop/refunds.md", REFUND)
    project.put("hr/leave.md", LEAVE)
    return project


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    project = IndexedProject(tmp_path_factory.mktemp("corpus"))
    others = [text for _, *texts in IN_OTHER_LANGUAGES for text in texts]
    for number, text in enumerate([*SIMILAR_TEXTS.values(), *others, REFUND, LEAVE], 500):
        project.put(f"{number}.txt", text)
    return project


def filler(count, text="Berth {} takes cargo ships."):
    return [Chunk(text.format(number)) for number in range(count)]


@pytest.mark.parametrize("query", SIMILAR_TEXTS)
def test_exact_things_are_found_exactly(corpus, query):
    first = corpus.hits(query)[0]
    assert (first.text, first.weak) == (SIMILAR_TEXTS[query], False)


@pytest.mark.parametrize(("query", "answer", "_"), IN_OTHER_LANGUAGES)
def test_questions_in_other_languages_find_inflected_words(corpus, query, answer, _):
    assert corpus.hits(query)[0].text == answer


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
def test_operators_are_only_text(corpus, query):
    assert corpus.hits(query)[0].text == REFUND


@pytest.mark.parametrize("query", ["?", '"', "*", "\u0301", "🙂", "\ud800"])
def test_a_query_without_words_gets_no_hits(corpus, query):
    assert corpus.hits(query) == []


def test_the_end_of_a_very_long_query_counts(corpus):
    rng = random.Random(1)
    noise = " ".join("".join(rng.choices("qxzjk", k=9)) for _ in range(1000))
    assert corpus.hits(f"{noise} ERR_CONN_RESET")[0].text == SIMILAR_TEXTS["ERR_CONN_RESET"]


def test_vectors_find_a_passage_that_shares_no_word(project):
    first, second = project.hits(PARAPHRASE)
    assert (first.text, first.weak, second.weak) == (REFUND, False, True)
    assert 0 <= second.score < first.score <= 1


@pytest.mark.parametrize("query", ["Who won the cup in 1998?", "Сколько весит слон?", "大象有多重？"])
def test_an_unrelated_question_gets_only_weak_hits(corpus, query):
    assert all(hit.weak for hit in corpus.hits(query))


def test_a_hit_says_where_it_is(project):
    project.put("a.pdf", [Block("paragraph", "Tugs are free.", headings=("Port", "Fees"), page=4)])
    project.put("b.xlsx", [Block("row", cells=(("Pilot", "Imani"),), sheet="Crew", row=7)])
    assert project.hits("tugs")[0].citation == "a.pdf, page 4, Port > Fees"
    assert project.hits("Imani")[0].citation == "b.xlsx, sheet Crew, row 7"


def test_path_and_heading_tell_like_passages_apart(project):
    for year in (2021, 2022, 2023):
        project.put(
            f"ACME_{year}_10K.pdf", [Block("paragraph", "Revenue rose.", headings=(f"Unit {year - 2000}",))]
        )
    assert project.sources("Acme revenue in FY2022")[0] == "ACME_2022_10K.pdf"
    assert project.sources("revenue of unit 23")[0] == "ACME_2023_10K.pdf"


def test_a_passage_gains_from_what_the_one_before_it_names(project):
    for name, ship, year in (("a.txt", "Halcyon", 1911), ("b.txt", "Petrel", 1923)):
        project.put_chunks(name, [Chunk(f"The {ship} was a steamer."), Chunk(f"She sank in {year}.")])
    for ship, year in (("Halcyon", 1911), ("Petrel", 1923)):
        hits = project.hits(f"Which year is it that the {ship} sank?", expand=False)
        assert next(hit.text for hit in hits if "sank" in hit.text) == f"She sank in {year}."


def test_repeated_text_does_not_fill_the_list(project):
    notice = "Refunds are at our discretion."
    project.put_chunks("footers.txt", [Chunk(notice)] * 500 + [Chunk(notice.replace(" ", "  "))])
    project.put("copy.txt", notice)
    texts = [hit.text for hit in project.hits("Are refunds at our discretion?", limit=3)]
    assert texts == [notice, REFUND, LEAVE]


def test_limit_caps_the_hits(project):
    assert len(project.hits("refunds", limit=1)) == 1


def test_budget_caps_the_hits(project):
    assert len(project.hits("refunds", budget=len(REFUND + LEAVE))) == 2
    assert [hit.text for hit in project.hits("refunds", budget=len(REFUND + LEAVE) - 1)] == [REFUND]
    assert [hit.text for hit in project.hits("refunds", budget=12)] == ["Refunds are…"]


def test_a_large_limit_is_filled(project):
    project.put_chunks("berths.txt", filler(150))
    assert len(project.hits("ships", limit=140, expand=False)) == 140


def test_scopes_match_whole_segments(project):
    for path in ("c/asha/a.md", "c/ashagrace/a.md", "c/Asha/a.md", "c/asha/_facts/f.md"):
        project.put(path, f"Refunds for {path} go by card.")
    assert project.sources("refunds", scopes="c/asha") == ["c/asha/a.md"]
    assert sorted(project.sources("refunds", scopes=["c/asha/a.md", "hr"])) == ["c/asha/a.md", "hr/leave.md"]
    assert project.sources("refunds", scopes="c/ash") == []


def test_search_leaves_out_facts(project):
    project.put("c/asha/_facts/f.md", "Refunds go by card.")
    assert "c/asha/_facts/f.md" not in project.sources("refunds")
    assert project.sources("refunds", scopes="c/asha/_facts") == []


def test_files_outside_the_scope_change_no_score(project):
    before = project.hits("refunds paid late", scopes="shop")
    project.put_chunks("other/refunds.txt", filler(30, "Refunds for berth {}."))
    assert project.hits("refunds paid late", scopes="shop") == before


def test_an_edited_file_is_named_and_left_out_until_its_new_version_answers(project):
    project.hits("refunds")
    project.put_chunks("shop/refunds.md", filler(150, "Refunds take {} days."), publish=False)
    result = project.view.search("refunds take days or weeks")
    assert {hit.text for hit in result.hits} >= {LEAVE} and REFUND not in str(result)
    assert [warning.paths for warning in result.warnings] == [("shop/refunds.md",)]
    assert project.view.search("refunds", scopes="hr").warnings == []

    project.put("shop/refunds.md", "Refunds are instant.")
    assert [hit.text for hit in project.hits(PARAPHRASE)] == ["Refunds are instant.", LEAVE]


def test_a_removed_file_has_no_hits(project):
    project.hits("refunds")
    project.remove("shop/refunds.md")
    assert project.sources("refunds and leave") == ["hr/leave.md"]


def test_a_large_file_that_is_being_indexed_changes_no_result(project):
    before = project.hits("refunds paid late")
    project.put_chunks("ledger.csv", [Chunk("Refunds were late.")] * 300, publish=False)
    assert project.hits("refunds paid late") == before


def test_a_scope_whose_files_are_all_deleted_has_no_hits(project):
    project.remove("hr/leave.md")
    assert project.hits("leave", scopes="hr") == []


def test_a_switch_of_index_is_seen_at_once(project):
    project.hits("refunds")
    project.begin_index(project.index.pin)
    project.put("new.md", "Refunds are instant.")
    assert "new.md" not in project.sources("refunds")
    with project.ledger.transaction() as db:
        indexes.switch(db)
    assert project.sources("refunds") == ["new.md"]


def test_a_project_that_was_never_synced_says_so(tmp_path):
    (tmp_path / "knowledge").mkdir()
    result = dropdex.connect(tmp_path).search("refunds")
    assert (result.hits, [warning.code for warning in result.warnings]) == ([], ["not_indexed"])


def test_keywords_answer_with_a_warning_when_the_embedder_is_gone(project, monkeypatch):
    project.put("hr/refunds.md", "Refunds of travel need a receipt.")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    keyless = Pin("openai", "text-embedding-3-small", endpoint=f"http://127.0.0.1:{free_port()}/v1")
    with project.ledger.transaction() as db:
        indexes.set_pin(db, project.index.id, keyless)
    result = project.view.search("How are refunds paid?", scopes="shop")
    assert [(hit.text, hit.weak) for hit in result.hits] == [(REFUND, False)]
    assert [warning.code for warning in result.warnings] == ["embedder_unavailable"]
    assert "Only keywords" in result.warnings[0].message


def test_concurrent_searches_give_the_same_hits(corpus):
    queries = [query for query, *_ in IN_OTHER_LANGUAGES] + list(SIMILAR_TEXTS)
    shared = dropdex.connect(corpus.settings.root)
    with ThreadPoolExecutor(6) as pool:
        assert [result.hits for result in pool.map(shared.search, queries)] == list(map(corpus.hits, queries))


def test_no_term_of_a_removed_record_is_left_after_optimizing(project):
    project.put("secret.md", "The password is zyzzyva.")
    project.remove("secret.md")
    with project.ledger.transaction() as db:
        keywords.remove(db, project.index.id, [*records.retired(db, project.index.id, 10), 10**6])
        keywords.optimize(db, project.index.id)
        db.execute("DELETE FROM texts WHERE text LIKE '%zyzzyva%'")
    project.ledger.vacuum()
    assert b"zyzz" not in project.ledger.path.read_bytes()
    assert project.sources("refunds")[0] == "shop/refunds.md"


@pytest.fixture
def large(monkeypatch):
    """Makes an index of a few chunks count as too large to scan."""
    monkeypatch.setattr(vectors, "_MAX_EXACT_SCAN", 2)


def test_chroma_and_the_ledger_give_the_same_hits(tmp_path, chroma, large, monkeypatch):
    project = IndexedProject(tmp_path / "project")
    with closing(ChromaClient(project.settings, chroma.url, project.index.collection)) as project.store:
        project.store.create()
        # Few and one at a time, so that Chroma's graph links them all and its answer is exact.
        project.put("shop/refunds.md", REFUND)
        for number in range(10):
            project.put(f"port/{number}.txt", f"Berth {number} takes cargo ships.")
            project.put(f"shop/{number}.txt", f"Aisle {number} has lamps.")
    cases = [(PARAPHRASE, None), (PARAPHRASE, ("shop",)), ("Where are the lights?", ("shop",))]
    exact = [project.hits(query, scopes=scopes, limit=8) for query, scopes in cases]
    assert exact[0][0].text == REFUND and [len(hits) for hits in exact] == [8, 8, 8]

    settings = replace(project.settings, chroma_url=chroma.url)
    searcher = Searcher(settings, project.ledger, Freshness(settings, project.ledger))

    def answers():
        return [searcher.search(SearchRequest((query,), scopes, limit=8)).hits for query, scopes in cases]

    with monkeypatch.context() as patch:
        patch.delattr(vectors.Vectors, "_scan")
        patch.setattr(vectors, "_CHROMA_TIMEOUT", 60)
        assert answers() == exact
    chroma.stop()
    assert answers() == exact


def test_a_hung_chroma_is_not_asked_at_every_search(project, large):
    project.put_chunks("berths.txt", filler(20))
    with socket.create_server(("127.0.0.1", port := free_port())) as hung:
        settings = replace(project.settings, chroma_url=f"http://127.0.0.1:{port}", chroma_timeout=0.2)
        searcher = Searcher(settings, project.ledger, Freshness(settings, project.ledger))
        for _ in range(3):
            assert searcher.search(SearchRequest((PARAPHRASE,), limit=1)).hits[0].text == REFUND
        hung.setblocking(False)
        hung.accept()[0].close()
        with pytest.raises(BlockingIOError):
            hung.accept()
