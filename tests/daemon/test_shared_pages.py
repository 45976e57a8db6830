import io

import pytest
from reportlab.pdfgen.canvas import Canvas

from dropdex_workers.messaging.messages import ExitCause, ReadJob
from dropdex_workers.worker import tasks

WORDS = ["apples", "boats", "cranes", "drums", "eels", "figs", "gates"]
LINES = [f"{WORDS[n % 7]} {WORDS[n // 7]} are delivered within {n} days." for n in range(30)]


@pytest.mark.parametrize("fault", [None, ExitCause.CRASHED, "restart"])
def test_a_long_pdf_is_read_by_several_workers_and_stored_in_order(watcher, monkeypatch, fault):
    monkeypatch.setattr(tasks, "SLICE_SECONDS", -1)  # Each job reads one page.
    canvas, jobs = Canvas(buffer := io.BytesIO()), []
    for line in LINES:
        canvas.drawString(50, 400, line)
        canvas.showPage()
    canvas.save()
    watcher.add_worker()
    for worker in watcher.workers:

        def outcome(job, worker=worker):
            if isinstance(job, ReadJob):
                jobs.append((worker, job.files[0]))
            return (
                fault if fault == ExitCause.CRASHED and len(jobs) == 4 and isinstance(job, ReadJob) else None
            )

        worker.outcome, worker.job_seconds = outcome, 1
    watcher.run(3)
    watcher.write("long.pdf", buffer.getvalue())
    if fault == "restart":
        watcher.run_until(lambda: len(jobs) > 10)
        watcher.restart()
    watcher.settle()
    assert watcher.live() == {"long.pdf": "\n\n".join(LINES)}
    ahead = {worker for worker, file in jobs if file.first_page > 1 and not file.first_chunk}
    assert len(ahead) == 2 if not fault else ahead
    assert fault or sorted(file.first_page for _, file in jobs) == list(range(1, 31))
