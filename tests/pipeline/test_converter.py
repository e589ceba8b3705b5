"""Workers convert the next batch while one is judged. What they made is used only if it is still what is wanted."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from landing.errors import StorageError
from landing.pipeline import converter, land, load
from landing.pipeline.batch_judge import BatchJudge
from tests.manifests import col
from tests.projects import failed


@pytest.fixture
def ahead(site, monkeypatch):
    """A project with workers and batches of two, and the names that have been sent to be converted."""
    sent, start = [], converter.Converter.start

    def noting(self, jobs):
        jobs = [*jobs]
        sent.extend(job.delivery.file for job in jobs)
        return start(self, jobs)

    monkeypatch.setattr("landing.pipeline.command.BATCH_FILES", 2)
    monkeypatch.setattr(converter.Converter, "start", noting)
    with ThreadPoolExecutor(2) as threads:
        yield site.open(scheduler=threads), sent


def put_files(site, count, **keys):
    site.manifest([col("id", "int")], **keys)
    for number in range(count):
        site.put(f"id\n{number}\n", f"{number}.csv")


def test_each_file_is_converted_once(site, ahead, monkeypatch):
    done, in_stages = [], converter.in_stages
    monkeypatch.setattr(converter, "in_stages", lambda job, *rest: done.append(job.delivery) or in_stages(job, *rest))
    put_files(site, 5, key=["id"])
    assert ahead[0].run().ok
    assert (len(done), site.values("id"), site.files("staging")) == (5, [*range(5)], [])


def test_a_failure_leaves_nothing_of_the_next_batch_behind(site, ahead, monkeypatch):
    project, sent = ahead

    def failing(self):
        raise StorageError("The disk is full.")

    put_files(site, 4, key=["id"])
    with monkeypatch.context() as patch:
        patch.setattr(BatchJudge, "write_measures", failing)
        with pytest.raises(StorageError):
            project.run()
    assert ("feed/3.csv" in sent, site.files("staging"), site.files("bronze")) == (True, [], [])
    assert (project.run().ok, site.values("id")) == (True, [*range(4)])


def test_a_later_version_that_was_converted_ahead_still_replaces_the_earlier(site, ahead):
    site.manifest([col("id", "int")], redelivery="replace")
    for number in (1, 2, 3):
        site.put(f"id\n{number}\n")
        site.project.land()
    assert ahead[0].run().ok
    assert (site.values("id"), len(site.files("bronze")), site.files("staging")) == ([3], 1, [])


def test_a_raw_copy_that_changes_right_after_its_landing_is_not_loaded(site, monkeypatch):
    def spoiling(command, request, deliveries):
        [raw] = site.files("raw")
        assert command.just_sealed == {str(raw.relative_to(site.lake))}
        raw.chmod(0o600)
        raw.write_text("id\n2\n")
        return loading(command, request, deliveries)

    loading = load.load
    monkeypatch.setattr(land, "SMALL_BYTES", 0)
    monkeypatch.setattr(land, "is_reliable", lambda *given: True)
    monkeypatch.setattr(load, "load", spoiling)
    delivery = site.load([col("id", "int")], "id\n1\n")
    assert (["has been changed" in message for message in failed(delivery).values()], site.rows()) == ([True], [])


@pytest.mark.parametrize(("columns", "at_once"), [(1, 3), (200, 1)])
def test_small_files_go_one_by_one_if_their_rows_have_many_columns(site, monkeypatch, columns, at_once):
    groups, in_turns = [], converter.in_turns
    monkeypatch.setattr(converter, "in_turns", lambda works: groups.append(len(works)) or in_turns(works))
    site.manifest([col("id"), *(col(f"c{number}", "int", optional=True) for number in range(columns))])
    for number in range(3):
        site.put(f"id\n{str(number) * 20_000}\n", f"{number}.csv")
    assert site.run().ok
    assert max(groups) == at_once
