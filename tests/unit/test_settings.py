import pytest

from dropdex.config.loader import LiveSettings, find_project, load_settings
from dropdex.errors import UsageError


def load(folder, toml="", **environ):
    (folder / "dropdex.toml").write_bytes(toml.encode() if isinstance(toml, str) else toml)
    return load_settings(folder, environ)


def test_a_variable_overrides_the_file_at_any_level(tmp_path):
    settings = load(
        tmp_path,
        "workers = 3\n[limits]\npages = 5\nrows = 6\n",
        DROPDEX_LIMITS__PAGES="7",
        DROPDEX_FOLLOW_SYMLINKS="true",
        DROPDEX_ALERT_URLS="https://a.example/x slack://b/c",
        DROPDEX_EMBEDDER__CONFIG__PRECISION="fp32",
        DROPDEX_FILES='[{"glob": "*.csv", "delimiter": ";"}]',
    )
    assert (settings.workers, settings.limits.pages, settings.limits.rows) == (3, 7, 6)
    assert settings.follow_symlinks
    assert [channel.url for channel in settings.channels] == ["https://a.example/x", "slack://b/c"]
    assert (settings.embedder.config, settings.files[0].delimiter) == ({"precision": "fp32"}, ";")


@pytest.mark.parametrize("variable", [{"DROPDEX_BROKER_URL": ""}, {"DROPDEX_NO_SUCH_THING": "1"}])
def test_an_empty_or_unknown_variable_is_ignored(tmp_path, variable):
    assert load(tmp_path, **variable) == load(tmp_path)


def test_a_wrong_choice_lists_the_right_ones(tmp_path):
    with pytest.raises(UsageError, match=r"'note' for files\.include") as caught:
        load(tmp_path, '[[files]]\nglob = "*"\ninclude = ["note"]')
    assert '"notes", "comments"' in caught.value.problem.remedy


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_with_a_byte_order_mark_is_read(tmp_path, encoding):
    assert load(tmp_path, '\ufeffproject = "Café"\r\n'.encode(encoding)).name == "Café"


@pytest.mark.parametrize(
    ("toml", "says"),
    [
        ("alert_url = []", "Did you mean alert_urls?"),
        ("[limits]\npage = 1", "Did you mean limits.pages?"),
        ("[[files]]\nglob = '*'\nencodng = 'x'", "Did you mean files.encoding?"),
        ("[pdf]\nworkers = 2", "Move workers above"),
        ("workers = 0", "workers"),
        ("workers = \n", "line 1"),
        ("listen = '8080'", "host:port"),
        ("broker_url = 'amqp://user:s3cr3t@host'", "redis://"),
        ("broker_url = 'redis://host:6379/jobs'", "database number"),
        ("broker_url = 'redis://user:12/s3cr3t@host'", "Percent-encode"),
        ("broker_url = 'redis://user:12#s3cr3t@host'", "Percent-encode"),
        ("chroma_url = 'localhost:8000'", "http://"),
        ("alert_urls = ['hooks.example/s3cr3t']", "no scheme"),
        ("[[files]]\nglob = '*'\nencoding = 'klingon'", "klingon"),
        ("[alerts]\nchannels = [{url = 'https://a.example', scopes = []}]", "empty"),
    ],
)
def test_a_wrong_setting_is_named_without_its_secret(tmp_path, toml, says):
    with pytest.raises(UsageError) as raised:
        load(tmp_path, toml)
    assert says in str(raised.value) and "s3cr3t" not in str(raised.value)


def test_the_last_valid_settings_are_kept_while_the_file_is_invalid(tmp_path):
    live = LiveSettings(load(tmp_path, "workers = 1"))
    (tmp_path / "dropdex.toml").write_text("workers = 'some'")
    assert live.current().workers == 1 and live.problem.code == "bad_settings"
    (tmp_path / "dropdex.toml").write_text("workers = 22")
    assert live.current().workers == 22 and live.problem is None


@pytest.mark.parametrize(
    ("markers", "found"),
    [
        (["dropdex.toml"], True),
        ([".dropdex"], True),
        (["knowledge", "pyproject.toml"], True),
        (["knowledge"], False),
    ],
)
def test_the_project_is_found_above_the_current_folder(tmp_path, monkeypatch, markers, found):
    (inner := tmp_path / "src" / "crew").mkdir(parents=True)
    for name in markers:
        (tmp_path / name).touch()
    monkeypatch.chdir(inner)
    assert find_project() == (tmp_path if found else inner)


def test_a_key_without_its_section_is_told_where_it_belongs(tmp_path):
    (tmp_path / "dropdex.toml").write_text('passwords = ["a"]')
    with pytest.raises(UsageError, match=r"below a line that reads \[pdf\]"):
        load_settings(tmp_path, {})
