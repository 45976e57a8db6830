import pytest

from dropdex.errors import UsageError
from dropdex.settings_file import LiveSettings, load_settings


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
        DROPDEX_BROKER_URL="",
        DROPDEX_NO_SUCH_THING="1",
    )
    assert (settings.workers, settings.limits.pages, settings.limits.rows) == (3, 7, 6)
    assert settings.follow_symlinks and settings.broker_url is None
    assert [channel.url for channel in settings.channels] == ["https://a.example/x", "slack://b/c"]
    assert (settings.embedder.config, settings.files[0].delimiter) == ({"precision": "fp32"}, ";")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_is_read(tmp_path, encoding):
    assert load(tmp_path, 'project = "Café"\r\n'.encode(encoding)).name == "Café"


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
def test_a_wrong_setting_is_named_and_no_secret_with_it(tmp_path, toml, says):
    with pytest.raises(UsageError) as raised:
        load(tmp_path, toml)
    assert says in str(raised.value) and "s3cr3t" not in str(raised.value)


def test_the_last_good_settings_hold_while_the_file_is_wrong(tmp_path):
    live = LiveSettings(load(tmp_path, "workers = 1"))
    (tmp_path / "dropdex.toml").write_text("workers = 'some'")
    assert live().workers == 1 and live.problem.code == "bad_settings"
    (tmp_path / "dropdex.toml").write_text("workers = 22")
    assert live().workers == 22 and live.problem is None
