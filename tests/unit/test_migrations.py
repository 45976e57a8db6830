import pytest

from dropdex.ledger import Ledger, database, keyvalue
from dropdex.ledger.pipeline import requests


def with_a_second_migration(monkeypatch, folder, sql):
    (folder / "0002.sql").write_text(sql)
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, folder / "0002.sql"])


@pytest.fixture
def state(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.create()
    with ledger.transaction() as db:
        keyvalue.ADDRESS.set(db, "kept")
    ledger.close()
    return tmp_path


def test_migrations_are_numbered_without_a_gap():
    numbers = [int(path.name.partition("_")[0]) for path in database.MIGRATIONS]
    assert numbers == list(range(1, len(numbers) + 1))


def test_an_older_ledger_is_migrated_and_keeps_what_it_has(state, monkeypatch):
    with_a_second_migration(
        monkeypatch, state, "-- Why; in a comment.\nUPDATE notes SET value = upper(value);\n"
    )
    assert Ledger(state).read(keyvalue.ADDRESS.get) == "KEPT"


def test_a_migration_that_fails_changes_nothing(state, monkeypatch):
    with monkeypatch.context() as patch:
        with_a_second_migration(patch, state, "DELETE FROM notes;\nDROP TABLE missing;\n")
        with pytest.raises(Exception, match="missing"):
            Ledger(state).read(keyvalue.ADDRESS.get)
    assert Ledger(state).read(keyvalue.ADDRESS.get) == "kept"


def test_a_ledger_from_before_provisional_answers_keeps_its_live_chunks_and_its_backlog(
    tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", database.MIGRATIONS[:4])
        (old := Ledger(tmp_path)).create()
        old.db.executescript(
            """INSERT INTO files (id, index_id, name, path, is_fact, stamp, size, stage, wanted, live, rank, changed_at)
               VALUES (1, 1, x'61', 'a', 0, '', 1, 'indexed', 1, 1, 0, 0),
                      (2, 1, x'62', 'b', 0, '', 1, 'write', 2, NULL, 0, 0);
               INSERT INTO chunks (version_id, position, text_id, heading, occurrence)
               VALUES (1, 0, 1, '', 0), (2, 0, 2, '', 0);
               INSERT INTO records VALUES (1, 1, 1, 1, '', 0, 'stored', 0), (2, 1, 2, 2, '', 0, 'unembedded', 0);"""
        )
        old.close()
    with Ledger(tmp_path).snapshot() as db:
        assert db.execute("SELECT path, provisional FROM live_chunks").fetchall() == [("a", 0)]
        assert db.execute("SELECT answering FROM files ORDER BY id").fetchall() == [(1,), (None,)]
        assert db.execute(
            "SELECT id FROM records WHERE state = 'unembedded' AND NOT has_keywords"
        ).fetchall() == [(2,)]


def test_a_ledger_of_format_10_keeps_no_live_version_whose_bytes_were_replaced(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", database.MIGRATIONS[:10])
        (old := Ledger(tmp_path)).create()
        old.db.executescript(
            """INSERT INTO versions (id, digest, recipe) VALUES (1, 'old', 'a'), (2, 'new', 'a'), (3, 'old', 'b');
               INSERT INTO files (id, index_id, name, path, is_fact, stamp, size, stage, wanted, live, rank, changed_at)
               VALUES (1, 1, x'61', 'other settings', 0, '', 7, 'read', 3, 1, 0, 0),
                      (2, 1, x'62', 'edited', 0, '', 9, 'write', 2, 1, 0, 0),
                      (3, 1, x'63', 'failed', 0, '', 9, 'failed', 2, 1, 0, 0),
                      (4, 1, x'64', 'unreadable', 0, '', 9, 'failed', NULL, 1, 0, 0);
               INSERT INTO records SELECT id, 1, id, 1, '', 0, 'stored', 0, 0 FROM files;
               INSERT INTO notes VALUES ('ground', '{"identity": "1 2 3", "mounts": []}');
               INSERT INTO requests (body, at) VALUES ('{"type": "Look"}', 0);"""
        )
        old.close()
    with Ledger(tmp_path).snapshot() as db:
        rows = db.execute("SELECT live, provisional, state FROM files f JOIN records r ON file_id = f.id")
        assert rows.fetchall() == [(1, None, "stored"), (None, 1, "stored"), *[(None, None, "retired")] * 2]
        assert db.execute("SELECT hashed_bytes FROM versions").fetchall() == [(7,), (9,), (7,)]
        assert keyvalue.FOLDER_IDENTITY.get(db).identity == "1 2 3" and requests.unanswered(db) == {}
