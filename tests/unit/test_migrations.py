import pytest

from dropdex.ledger import Ledger, database, notes


def with_a_second_migration(monkeypatch, folder, sql):
    (folder / "0002.sql").write_text(sql)
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, folder / "0002.sql"])


@pytest.fixture
def state(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.create()
    with ledger.transaction() as db:
        notes.ADDRESS.set(db, "kept")
    ledger.close()
    return tmp_path


def test_migrations_are_numbered_without_a_gap():
    numbers = [int(path.name.partition("_")[0]) for path in database.MIGRATIONS]
    assert numbers == list(range(1, len(numbers) + 1))


def test_an_older_ledger_is_migrated_and_keeps_what_it_has(state, monkeypatch):
    with_a_second_migration(
        monkeypatch, state, "-- Why; in a comment.\nUPDATE notes SET value = upper(value);\n"
    )
    assert Ledger(state).read(notes.ADDRESS.get) == "KEPT"


def test_a_migration_that_fails_changes_nothing(state, monkeypatch):
    with monkeypatch.context() as patch:
        with_a_second_migration(patch, state, "DELETE FROM notes;\nDROP TABLE missing;\n")
        with pytest.raises(Exception, match="missing"):
            Ledger(state).read(notes.ADDRESS.get)
    assert Ledger(state).read(notes.ADDRESS.get) == "kept"
