import shutil

import pytest

from dropdex.config import state_dir
from dropdex.ledger.pipeline.requests import Scan


@pytest.fixture
def files(watcher):
    paths = watcher.fill("a", 30)
    watcher.settle()
    return paths


def delete(watcher, numbers):
    for n in numbers:
        watcher.delete(f"a/{n}.txt")
    watcher.run(3)
    return {f"a/{n}.txt" for n in numbers}


def test_a_deleted_file_leaves_search_and_chroma(watcher, files):
    left = files - delete(watcher, [0])
    assert set(watcher.searchable()) == {record.path for record in watcher.chroma.records()} == left


def test_a_folder_that_vanishes_removes_nothing_until_it_is_back(watcher, files):
    watcher.knowledge.rename(watcher.root / "away")
    watcher.run(60, tick=2)
    assert set(watcher.searchable()) == files == set(watcher.alerts()["folder_missing"].paths)
    (watcher.root / "away").rename(watcher.knowledge)
    watcher.run(2)
    assert set(watcher.searchable()) == files and not watcher.alerts()


def test_a_folder_that_is_back_within_two_seconds_opens_no_alert(watcher, files):
    watcher.knowledge.rename(watcher.root / "away")
    watcher.run(1)
    (watcher.root / "away").rename(watcher.knowledge)
    watcher.run(5)
    assert not watcher.ever_alerted()


def test_a_folder_replaced_by_an_empty_one_removes_nothing(watcher, files):
    watcher.knowledge.rename(watcher.root / "away")
    watcher.knowledge.mkdir()
    watcher.run(5)
    assert "empty folder" in watcher.alerts()["folder_missing"].message
    assert set(watcher.searchable()) == files


def test_moving_every_file_is_no_mass_deletion(watcher, files):
    watcher.move("a", "b")
    watcher.settle()
    assert set(watcher.searchable()) == {f"b/{n}.txt" for n in range(30)} and not watcher.ever_alerted()


def test_a_deletion_in_stages_counts_as_one_and_its_first_stage_is_undone(watcher, files):
    first = delete(watcher, range(10))
    assert set(watcher.searchable()) == files - first
    second = delete(watcher, range(10, 25))
    assert set(watcher.alerts()["mass_delete"].paths) == first | second
    assert set(watcher.searchable()) == files


def test_deletions_over_ten_minutes_apart_do_not_add_up(watcher, files):
    first = delete(watcher, range(12))
    watcher.run(610, tick=4)
    second = delete(watcher, range(12, 24))
    assert set(watcher.searchable()) == files - first - second and not watcher.ever_alerted()


def test_held_files_have_the_remedy_that_removes_them(watcher, files):
    delete(watcher, range(25))
    held = [file.problem.remedy for file in watcher.status().files if file.state == "pending"]
    assert len(held) == 25 and all("--confirm-deletes" in remedy for remedy in held)


def test_confirming_removes_the_held_files_and_resolves_the_alert(watcher, files):
    left = files - delete(watcher, range(25))
    with state_dir.confirming(watcher.root / ".dropdex"):
        watcher.request(Scan(confirm_deletes=True))
    assert set(watcher.searchable()) == left and not watcher.alerts()


def test_putting_the_files_back_resolves_the_alert(watcher, files):
    delete(watcher, range(25))
    watcher.fill("a", 30)
    watcher.settle()
    assert set(watcher.searchable()) == files and not watcher.alerts()


def test_files_swapped_for_others_while_no_watcher_ran_are_held(watcher, files):
    shutil.rmtree(watcher.knowledge / "a")
    others = watcher.fill("other", 40)
    watcher.restart()
    watcher.run(5)
    assert list(watcher.alerts()) == ["mass_delete"] and set(watcher.searchable()) == files | others


def test_files_that_become_ignored_are_removed_without_an_alert(watcher, files):
    watcher.configure("ignore = ['a']")
    watcher.run(4)
    assert not watcher.searchable() and not watcher.ever_alerted()


def test_a_file_that_is_emptied_leaves_search_with_an_alert(watcher, files):
    watcher.write("a/0.txt", "")
    watcher.settle()
    assert watcher.alerts()["file_skipped"].paths == ["a/0.txt"] and "a/0.txt" not in watcher.searchable()


def test_a_link_to_a_share_that_is_away_stays_searchable(watcher):
    watcher.configure("follow_symlinks = true")
    watcher.fill("../share", 1)
    (watcher.knowledge / "linked.txt").symlink_to(watcher.root / "share/0.txt")
    watcher.restart()
    watcher.settle()
    (watcher.root / "share").rename(watcher.root / "away")
    watcher.request(Scan())
    assert watcher.alerts()["folder_missing"].paths == list(watcher.searchable()) == ["linked.txt"]


def test_a_confirmation_whose_command_was_killed_removes_nothing(watcher, files):
    delete(watcher, range(25))
    watcher.request(Scan(confirm_deletes=True))
    assert set(watcher.searchable()) == files and "mass_delete" in watcher.alerts()


def check_out(watcher, folder, count, instead_of):
    shutil.rmtree(watcher.knowledge / instead_of)
    watcher.event(instead_of)
    paths = watcher.fill(folder, count)
    watcher.run(15)
    return paths


def test_a_checkout_of_another_branch_and_back_resolves_the_alert(watcher, files):
    check_out(watcher, "b", 32, instead_of="a")
    assert "30 of 30 files" in watcher.alerts()["mass_delete"].message
    check_out(watcher, "a", 30, instead_of="b")
    assert set(watcher.searchable()) == files and not watcher.alerts()
    left = files - delete(watcher, [0])
    assert set(watcher.searchable()) == left and not watcher.alerts()


def test_files_that_came_during_a_held_deletion_are_held_while_it_lasts(watcher, files):
    others = check_out(watcher, "b", 32, instead_of="a")
    check_out(watcher, "c", 0, instead_of="b")
    assert "62 of 62 files" in watcher.alerts()["mass_delete"].message
    assert set(watcher.searchable()) == files | others


def test_the_alert_stops_naming_files_that_are_back(watcher, files):
    delete(watcher, range(30))
    back = watcher.fill("a", 5)
    watcher.run(5)
    assert set(watcher.alerts()["mass_delete"].paths) == files - back


def test_a_file_that_keeps_changing_does_not_put_off_the_alert_for_ever(watcher, files):
    for n in range(25):
        watcher.delete(f"a/{n}.txt")
    for n in range(130):
        watcher.write("log.txt", f"Line {n}.")
        watcher.clock.elapsed += 0.5
        watcher.event("log.txt")
        watcher.step()
    assert "mass_delete" in watcher.alerts()
