from dropdex.version import __version__
from tests.release.installation import CHECKOUT
from tests.release.releases import RELEASES


def test_the_version_is_no_earlier_releases():
    """A watcher tells a worker of another release by its version."""
    assert __version__ not in RELEASES.values()


def test_the_changelog_has_this_version_and_every_release():
    headings = [
        line for line in (CHECKOUT / "CHANGELOG.md").read_text().splitlines() if line.startswith("## ")
    ]
    released = [f"## {version} ({commit[:7]})" for commit, version in reversed(RELEASES.items())]
    assert headings == [f"## {__version__}", *released]
