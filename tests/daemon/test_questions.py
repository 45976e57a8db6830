def test_a_gap_names_the_failed_file_that_may_answer_it(watcher):
    watcher.write("hr/travel.txt", "Trains are booked in second class.")
    watcher.write("hr/jury-duty.pdf", b"%PDF-1.7\nnothing follows")
    watcher.run_until(lambda: "file_failed" in watcher.alerts())
    watcher.kb.search("jury duty")
    assert [gap.unread for gap in watcher.kb.questions().gaps] == [["hr/jury-duty.pdf"]]


def test_the_watcher_deletes_expired_questions(watcher, monkeypatch):
    watcher.configure("[questions]\nkeep_days = 0.002")
    watcher.run(2)
    with monkeypatch.context() as patch:
        patch.setattr("time.time", watcher.clock.now)
        watcher.kb.search("jury duty")
    folder = watcher.root / ".dropdex" / "questions"
    assert any(folder.iterdir())
    watcher.run(400, tick=4)
    assert not any(folder.iterdir())
