import pytest

from dropdex_workers.messaging.messages import Done, EmbedJob, ExitCause, ReadJob


def reads(job, name):
    return isinstance(job, ReadJob) and any(file.name == name.encode() for file in job.files)


def hold_a_read(watcher, path="held.txt"):
    watcher.worker.outcome = lambda job: "hold" if reads(job, path) else None
    watcher.write(path, "A job holds this file.")
    watcher.run_until(lambda: watcher.worker.held)


def times_read(watcher, path):
    return sum(reads(job, path) for job in watcher.broker.jobs)


def test_a_job_that_heartbeats_list_keeps_its_lease(watcher):
    hold_a_read(watcher)
    watcher.run(600, tick=4)
    assert times_read(watcher, "held.txt") == 1 and not watcher.ever_alerted()


@pytest.mark.parametrize(
    "lost", [ReadJob, EmbedJob, Done, type(None)], ids=["read", "embed", "done", "upsert"]
)
def test_a_lost_message_is_sent_again(watcher, lost):
    watcher.run(2)
    watcher.broker.copies = lambda message: 0 if isinstance(message, lost) else 1
    watcher.write("a.txt", "Some text.")
    watcher.run(2)
    assert not watcher.live()
    watcher.broker.copies = lambda message: 1
    assert watcher.settle() < 6 and watcher.states() == {"a.txt": "indexed"}


def test_repeated_messages_change_nothing(watcher):
    watcher.broker.copies = lambda message: 2
    paths = watcher.fill("a", 5)
    watcher.settle()
    assert sorted(record.path for record in watcher.chroma.records()) == sorted(paths)


def test_a_silent_workers_job_goes_to_another_after_ten_seconds(watcher):
    hold_a_read(watcher)
    watcher.worker.is_running = False
    watcher.add_worker()
    assert 10 <= watcher.settle() <= 14


def test_a_restarted_workers_job_is_sent_again_without_a_timeout(watcher):
    hold_a_read(watcher)
    watcher.worker.outcome = lambda job: None
    watcher.worker.restart()
    assert watcher.settle() <= 1


def test_a_job_survives_a_restart_of_the_watcher(watcher):
    hold_a_read(watcher)
    watcher.worker.outcome = lambda job: None
    watcher.restart()
    watcher.settle()
    assert watcher.states() == {"held.txt": "indexed"}


DEATHS = [
    (ExitCause.CRASHED, "crashed"),
    (ExitCause.TIMED_OUT, "timed_out"),
    (ExitCause.OUT_OF_MEMORY, "too_large"),
]


@pytest.mark.parametrize(("cause", "code"), DEATHS)
def test_a_file_that_kills_its_read_job_fails_alone(watcher, cause, code):
    watcher.worker.outcome = lambda job: cause if reads(job, "bad.txt") else None
    good = watcher.fill("a", 5)
    watcher.write("bad.txt", "Poison.")
    watcher.settle()
    assert watcher.states() == {"bad.txt": code} | dict.fromkeys(good, "indexed")
    assert times_read(watcher, "bad.txt") == (4 if cause == ExitCause.CRASHED else 2)


@pytest.mark.parametrize(("cause", "code"), DEATHS)
def test_a_text_that_kills_its_embed_job_fails_only_its_file(watcher, cause, code):
    watcher.worker.outcome = lambda job: cause if "Poison." in getattr(job, "texts", ()) else None
    good = watcher.fill("a", 5)
    watcher.write("bad.txt", "Poison.")
    watcher.settle()
    assert watcher.states() == {"bad.txt": code} | dict.fromkeys(good, "indexed")


def test_broker_outages_fail_no_file_that_was_being_read(watcher):
    hold_a_read(watcher)
    for _ in range(6):
        watcher.broker.is_down = True
        watcher.run(20, tick=2)
        watcher.broker.is_down = False
        watcher.run_until(lambda: watcher.worker.held)
    assert watcher.states() == {"held.txt": "pending"}


def test_a_new_edit_goes_before_a_backlog(watcher):
    watcher.worker.is_running = False
    watcher.fill("old", 200)
    watcher.run(5)
    watcher.write("new.txt", "This is urgent.")
    watcher.run(1)
    watcher.worker.is_running = True
    watcher.settle()
    assert next(job for job in watcher.broker.jobs if isinstance(job, ReadJob)).files[0].name == b"new.txt"


def test_a_text_that_the_embedder_refuses_fails_only_its_file(watcher):
    watcher.write("bad.txt", "The embedder refuses this-text.")
    good = watcher.fill("a", 20)
    assert watcher.settle() <= 2
    assert watcher.states() == {"bad.txt": "embedding_refused"} | dict.fromkeys(good, "indexed")
    assert "it cannot be embedded" in watcher.alerts()["file_failed"].message
    assert watcher.ever_alerted() == {"file_failed"}
