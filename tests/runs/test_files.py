import pytest

from gotu_pl import InputError
from gotu_pl.runs.atomic import replacing
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.lock import locked
from gotu_pl.runs.metrics_file import MetricsFile


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def write():
        with replacing(path) as draft:
            draft.write_text("half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write()
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("file", "old")]


def test_metrics_keep_their_rows_through_a_new_column_a_torn_line_and_a_trim(tmp_path):
    rows = [{"step": 0, "a": 0.1 + 0.2}, {"step": 1, "a": -3}, {"step": 2, "b": 1e-300}, {"step": 3, "a": 1.0}]
    file = MetricsFile(tmp_path / "metrics.csv")
    for row in rows:
        file.append(row)
    with file.path.open("a") as text:
        text.write(",4,0.12")
    assert MetricsFile(file.path).read() == rows
    assert MetricsFile(file.path).trim(1) == file.read() == rows[:2]


def test_a_second_command_is_kept_out_of_a_folder(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="Another command"), locked(tmp_path):
        pass


@pytest.mark.parametrize(("text", "cause"), [('{"format": 3}', "Upgrade"), ("{", "cannot be read")])
def test_a_summary_that_is_newer_or_damaged_is_reported(tmp_path, text, cause):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        RunFolder(tmp_path).summary()


def test_a_run_that_another_process_begins_during_the_check_is_no_strangers_folder(tmp_path, monkeypatch):
    folder, read_record = RunFolder(tmp_path), RunFolder.record

    def read_then_begin(self):
        record = read_record(self)
        (tmp_path / "run.json").write_text('{"format": 2, "identity": "ours"}')
        return record

    monkeypatch.setattr(RunFolder, "record", read_then_begin)
    folder.check_owner("ours")
    with pytest.raises(InputError, match="different experiment"):
        folder.check_owner("another")
