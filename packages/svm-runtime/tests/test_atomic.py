"""A file is replaced whole or not at all, and a stream is only added to."""

import os
import stat
import sys
import zipfile
from pathlib import Path

import pytest
from svm_runtime import atomic_writer

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, permissions and pipes")


def write(path, text):
    with atomic_writer(path, text=True) as file:
        file.write(text)


def write_and_fail(path):
    with atomic_writer(path, text=True) as file:
        file.write("half")
        raise KeyboardInterrupt


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    write(tmp_path / "out", "before")
    with pytest.raises(KeyboardInterrupt):
        write_and_fail(tmp_path / "out")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


@posix
def test_links_permissions_and_pipes_stay_what_they_are(tmp_path):
    path, link, pipe = tmp_path / "out", tmp_path / "link", tmp_path / "pipe"
    path.touch(0o600)
    link.symlink_to(path)
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    for target in link, pipe, os.devnull:
        write(target, "é\r\n")
    assert path.read_bytes() == os.read(reader, 9) == "é\r\n".encode()
    os.close(reader)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o600)


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"])
@pytest.mark.parametrize("mode", ["w", "a"])  # as after > and >>
@pytest.mark.parametrize("through", ["its name", "a link", "a linked folder"])
def test_a_log_behind_a_descriptor_keeps_all_its_lines(
    tmp_path, monkeypatch, folder, mode, through
):
    if not Path(folder).exists():
        pytest.skip(f"needs {folder}")
    with (tmp_path / "log").open(mode) as log:
        (tmp_path / "folder").symlink_to(folder)
        (tmp_path / "link").symlink_to(f"folder/{log.fileno()}")
        names = {
            "its name": f"{folder}/{log.fileno()}",
            "a link": tmp_path / "link",
            "a linked folder": tmp_path / "folder" / str(log.fileno()),
        }
        monkeypatch.setattr(sys, "stdout", log)
        print("before")
        write(names[through], "ours\n")
        print("after")
    assert (tmp_path / "log").read_text() == "before\nours\nafter\n"


@posix
def test_standard_output_is_such_a_descriptor(capfd):
    os.write(1, b"before ")
    write("/dev/stdout", "ours ")
    os.write(1, b"after")
    assert capfd.readouterr().out == "before ours after"


@posix
def test_an_archive_is_whole_in_a_file_that_only_appends(tmp_path):
    with (
        (tmp_path / "log").open("a") as log,
        atomic_writer(f"/dev/fd/{log.fileno()}") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        archive.writestr("name", "content")
    with zipfile.ZipFile(tmp_path / "log") as archive:
        assert archive.read("name") == b"content"


@posix
def test_a_descriptor_for_reading_is_refused_by_name(tmp_path):
    write(tmp_path / "data", "rows")
    with (tmp_path / "data").open() as data, pytest.raises(OSError, match="/dev/fd/"):
        write(f"/dev/fd/{data.fileno()}", "predictions")
    assert (tmp_path / "data").read_text() == "rows"


def test_a_write_protected_file_stays(tmp_path):
    write(path := tmp_path / "model", "old")
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("This user may write to any file.")
    with pytest.raises(PermissionError, match="model"):
        write(path, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
