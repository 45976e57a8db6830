"""The status page never scans the folder, and must still say what `dropdex status` says."""

from dropdex.status import build_status


def agreed(watcher):
    page = build_status(watcher.context.settings, watcher.ledger, look=False, now=watcher.clock.now())
    command = watcher.status()
    assert (page.verdict, page.counts, page.files) == (command.verdict, command.counts, command.files)
    return page


def test_a_file_that_is_being_written_is_pending(watcher):
    watcher.write("done.txt", "This one is whole.")
    watcher.settle()
    for part in range(1, 30):
        watcher.write("copying.txt", "A line of the copy.\n" * part)
        watcher.run(0.1, tick=0.1)
    assert agreed(watcher).verdict == "Indexing: 1 indexed, 1 pending."


def test_the_files_of_a_held_mass_deletion_are_not_counted_as_indexed(watcher):
    files = sorted(watcher.fill("a", 30))
    watcher.settle()
    for path in files[:25]:
        watcher.delete(path)
    watcher.run_until(lambda: "mass_delete" in watcher.alerts())
    assert agreed(watcher).verdict == "Needs attention (mass_delete): 5 indexed, 25 pending."
