"""`status` says when most of the text is not English, and one command names the multilingual model."""

import pytest

from dropdex.config import multilingual
from dropdex.config.loader import load_settings
from dropdex.errors import UsageError
from dropdex.status.language import is_english
from tests.unit.search.indexed_project import IndexedProject, embed

ENGLISH = "Staff may take thirty days of leave in a year, and must ask for it early."
GERMAN = "Der Urlaub beträgt dreißig Tage im Jahr und ist frühzeitig mit dem Team abzustimmen."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ENGLISH, True),
        ("Jürgen Müller is the head of our office in Köln.", True),
        (GERMAN, False),
        ("Het verlof van een werknemer is dertig dagen per jaar.", False),
        ("Työntekijällä on oikeus pitää lomaa.", False),
        ("员工每年有三十天假期。", False),
        ("Supplier: Acme | Amount: 12.50", None),
    ],
)
def test_a_chunks_language_is_told_only_where_it_shows(text, expected):
    assert is_english(text) is expected


def test_status_names_the_command_once_most_of_the_text_is_not_english(tmp_path):
    project, noticed = IndexedProject(tmp_path, embed=lambda text: embed("any text")), []
    for name, text in (("a", ENGLISH * 2), ("b", GERMAN), ("c", GERMAN * 2)):
        project.put(f"{name}.txt", text)
        noticed.append(any("reindex --multilingual" in each.remedy for each in project.view.status().notices))
    assert noticed == [False, False, True]


@pytest.mark.parametrize(
    "old", ["", '[embedder]\nprovider = "onnx"\n\n[embedder.config]\nprecision = "fp32"\n', "[embedder]\r\n"]
)
def test_the_model_is_saved_and_other_settings_and_comments_stay(tmp_path, old):
    (tmp_path / "dropdex.toml").write_text(f'# Ours\nignore = ["drafts"]\n{old}[limits]\nrows = 9')
    saved = multilingual.save(load_settings(tmp_path))
    assert "multilingual" in saved.embedder.config["model_name"] and "precision" not in saved.embedder.config
    assert (saved.ignore, saved.limits.rows) == (("drafts",), 9)
    assert (tmp_path / "dropdex.toml").read_text().startswith("# Ours\n")


def test_settings_that_cannot_be_rewritten_safely_stay_as_they_are(tmp_path):
    (tmp_path / "dropdex.toml").write_text(old := 'embedder = { provider = "onnx" }\n')
    with pytest.raises(UsageError, match="cannot be changed"):
        multilingual.save(load_settings(tmp_path))
    assert (tmp_path / "dropdex.toml").read_text() == old
