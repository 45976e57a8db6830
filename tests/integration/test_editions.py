"""Which files are outdated, and how they rank."""

from datetime import date

import pytest

from dropdex.api.document_prompt import describe_document
from dropdex.config.loader import load_settings
from dropdex.errors import UsageError
from tests.unit.search.indexed_project import IndexedProject

YEAR = date.today().year
THEN = YEAR - 3
SHARED = "## Health\n\nEvery employee gets health insurance from the first day, and the company pays for it."
GYM = "## Gym\n\nThe company pays 40 a month towards a gym membership."
ASK = "Does the company pay for a gym membership?"


@pytest.fixture
def project(tmp_path):
    return IndexedProject(tmp_path)


def later_versions(view):
    return {d.source: d.superseded_by for d in view.documents().documents if d.outdated}


def benefits(project, old=f"benefits-{THEN}.md"):
    project.put_file(old, f"# Benefits\n\n{SHARED}\n\n{GYM}")
    project.put_file("benefits.md", f"# Benefits\n\n{SHARED}\n\n## Pension\n\nWe match five percent.")
    return old


REPLACED = {
    f"benefits-{THEN}.txt": "benefits.txt",
    f"archive/Parking_{THEN}.txt": "office/parking.txt",
    f"Handbook{THEN}.txt": f"Handbook{YEAR}.txt",
    f"{THEN}/travel policy.txt": f"{YEAR}/travel policy.txt",
    f"pricing-march-{THEN}.txt": "pricing.txt",
    "spec v1.9.txt": "spec v1.10.txt",
    "spec_v1.txt": "spec v1.10.txt",
    "remote-work-draft.txt": "remote-work.txt",
    "drafts/onboarding.txt": "hr/onboarding.txt",
    "leave (old).txt": "leave.txt",
    f"report-{YEAR}-draft.txt": f"report-{YEAR}-final.txt",
    "Brand (DRAFT).txt": None,
    "acme/archive/terms.txt": None,
}
CURRENT = [
    *(f"{name}-{year}.txt" for name in ("report", "invoice", "Rechnung", "offsite") for year in (THEN, THEN + 1)),
    *("report.txt", "offsite.txt", f"archive/invoice-{THEN - 1}.txt", "archive/minutes.txt", "minutes.txt"),
    *(f"benefits-statement-{THEN}.txt", "benefits-statement.txt", f"benefits-{YEAR + 1}.txt"),
    *("archive-policy.txt", "policy.txt", "bank-draft.txt", "api/v1/users.txt", "api/v2/users.txt"),
    *("globex/terms.txt", f"standup-{THEN}-05-01.txt", "standup.txt"),
    *(f"code-of-conduct/{year}/candidates.txt" for year in (THEN, YEAR)),
]  # fmt: skip


def test_only_a_file_that_is_surely_replaced_is_marked(project):
    for number, path in enumerate(filter(None, {*REPLACED, *REPLACED.values(), *CURRENT})):
        project.put(path, f"Staff are told of each change by the office, in notice {number % 2}.")
    assert later_versions(project.view) == REPLACED


def test_a_like_name_with_other_text_is_another_document(project):
    project.put(f"hackathon-{THEN}.txt", "The winners built a robot that waters plants.")
    project.put("hackathon.txt", "Sign up by Friday to take part.")
    assert later_versions(project.view) == {}


def test_the_first_line_tells_an_invoice_and_a_draft(project):
    for name in (f"acme-{THEN}.txt", "acme.txt"):
        project.put(name, "Invoice\n\nPlease pay within thirty days.")
    project.put_file("benefits.md", f"# Benefits\n\n{SHARED}")
    project.put_file("proposal.md", f"# Benefits (draft)\n\n{SHARED}\n\n{GYM}")
    assert later_versions(project.view) == {"proposal.md": "benefits.md"}


def test_a_file_whose_own_date_is_later_is_not_superseded(project):
    project.put_file(f"benefits-{THEN}.md", f"---\ndate: {THEN}-01-01\n---\n{GYM}")
    project.put_file("benefits.md", f"---\ndate: {THEN - 2}-01-01\n---\n{GYM} Ask us.")
    assert later_versions(project.view) == {}


@pytest.mark.parametrize("old", [f"benefits-{THEN}.md", f"archive/benefits-{THEN}.md", "benefits-draft.md"])
def test_a_dropped_benefit_is_marked_and_comes_after_the_current_page(project, old):
    benefits(project, old)
    hits = project.hits(ASK)
    gym = next(hit for hit in hits if "gym" in hit.text)
    assert (hits[0].source, hits[0].outdated) == ("benefits.md", False)
    assert (gym.source, gym.outdated, gym.superseded_by) == (old, True, "benefits.md")
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert project.view.read(old).passages[0].superseded_by == "benefits.md"


def test_an_outdated_file_comes_first_only_when_the_query_asks_for_it(project):
    old = benefits(project)
    for query in (f"gym benefit in {THEN}", "gym in the old benefits", f"What does {old} say of the gym?"):
        assert project.sources(query)[0] == old
    for query in ("How old must I be for the gym benefits?", "Draft a reply about the gym"):
        assert project.sources(query)[0] == "benefits.md"


def test_a_later_version_outside_the_view_or_deleted_is_not_named(project):
    old = benefits(project)
    assert later_versions(project.view.scoped(old)) == {}
    assert not any(hit.outdated for hit in project.hits(ASK, exclude="benefits.md"))
    (project.settings.knowledge / "benefits.md").unlink()
    assert [hit.superseded_by for hit in project.hits(ASK, limit=1)] == [None]
    assert project.view.read(old).passages[0].superseded_by is None


def test_a_modification_time_is_not_shown_as_a_date(project):
    project.put("gym.txt", GYM)
    assert project.hits(ASK)[0].date is None
    assert str(YEAR) not in describe_document(project.view.documents().documents[0])


def test_metadata_from_the_settings_holds_at_once_and_reads_nothing_again(project):
    project.put("scans/a.pdf", GYM)
    project.put("new/b.pdf", "The company pays for no gym.")
    public, before = project.view.scoped(where={"audience": "all"}), project.settings.reading
    (project.settings.root / "dropdex.toml").write_text(
        '[[files]]\nglob = "*.pdf"\nmetadata = { audience = ["all", "staff"], status = "approved" }\n'
        '[[files]]\nglob = "scans"\n'
        'metadata = { Audience = "staff", superseded_by = "new/b.pdf", date = 2020-02-03 }\n'
    )
    assert [(h.source, h.superseded_by, h.date) for h in project.hits(ASK)] == [
        ("new/b.pdf", None, None),
        ("scans/a.pdf", "new/b.pdf", date(2020, 2, 3)),
    ]
    assert [hit.source for hit in public.search(ASK).hits] == ["new/b.pdf"]
    with pytest.raises(UsageError, match="no document"):
        public.read("scans/a.pdf")
    assert load_settings(project.settings.root).reading == before


@pytest.mark.parametrize("pair", ['format = "pdf"', "owner = { name = 1 }"])
def test_metadata_that_could_not_be_matched_is_refused(tmp_path, pair):
    (tmp_path / "dropdex.toml").write_text(f'[[files]]\nglob = "*"\nmetadata = {{ {pair} }}\n')
    with pytest.raises(UsageError, match="The metadata"):
        load_settings(tmp_path)
