from threading import Event

from anneal.services.jobs import Jobs


def test_a_job_is_started_once_for_each_basis_and_an_overtaken_one_stops():
    jobs, started, go, finished = Jobs(), Event(), Event(), []

    def slow(progress):
        started.set()
        go.wait(60)
        progress("Half way", 1, 2)
        finished.append("slow")

    first = jobs.ensure("work", slow, basis=1)
    assert started.wait(60)
    assert jobs.ensure("work", slow, basis=1) is first
    second = jobs.ensure("work", lambda progress: "new", basis=2)
    go.set()
    assert first.ended.wait(60)
    assert second.ended.wait(60)
    assert (finished, first.result, second.result) == ([], None, "new")
    assert "overtaken" in str(first.error)
