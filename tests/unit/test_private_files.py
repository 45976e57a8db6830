from concurrent.futures import ThreadPoolExecutor

from dropdex.folder.writer import write_private


def test_state_files_that_are_written_together_each_get_their_own_content(tmp_path):
    names = ["owner.json", "open.html", "renames.jsonl", "skipped.json"]

    def write_often(name):
        contents = set()
        for _ in range(25):
            write_private(tmp_path / name, name.encode())
            contents.add((tmp_path / name).read_text())
        return contents

    with ThreadPoolExecutor(len(names)) as pool:
        assert list(pool.map(write_often, names)) == [{name} for name in names]
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(names)
