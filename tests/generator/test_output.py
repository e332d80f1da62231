"""The writer changes only what it has to, and only what is its own."""

import os

import pytest

from metricgen import output

FIRST = {"a/one.txt": "1\n", "a/b/two.txt": "2\n", "same.txt": "é\n"}
SECOND = {"a/one.txt": "one\n", "c/three.txt": "3\n", "same.txt": "é\n"}


def write(folder, files):
    plan = output.plan(folder, files)
    output.apply(plan)
    return plan


def snapshot(folder):
    return {
        p.relative_to(folder).as_posix(): p.is_file() and p.read_bytes() for p in folder.rglob("*")
    }


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", FIRST)
    return tmp_path / "out"


def test_an_update_equals_a_fresh_run(out, tmp_path):
    write(out, SECOND)
    write(tmp_path / "fresh", SECOND)
    assert snapshot(out) == snapshot(tmp_path / "fresh")
    assert (out / "same.txt").read_bytes() == "é\n".encode()


def test_unchanged_files_are_not_touched(out):
    os.utime(out / "same.txt", (0, 0))
    write(out, SECOND)
    assert (out / "same.txt").stat().st_mtime == 0
    assert not output.plan(out, SECOND).problems


def test_each_problem_is_told_apart_and_litter_is_none(out):
    (out / "same.txt").write_text("edited")
    (out / "a/__pycache__").mkdir()
    for litter in ("a/__pycache__/x.pyc", "a/b/x.o", "lib.so"):
        (out / litter).write_text("litter")
    assert write(out, SECOND).problems == {
        "a/one.txt": "stale",
        "a/b/two.txt": "obsolete",
        "c/three.txt": "missing",
        "same.txt": "edited",
        output.MANIFEST: "stale",
    }
    assert (out / "same.txt").read_bytes() == "é\n".encode()
    assert (out / "a/b/x.o").read_text() == "litter"


def test_an_edited_file_that_is_no_longer_generated_is_kept(out):
    (out / "a/b/two.txt").write_text("mine now")
    assert write(out, SECOND).kept == ["a/b/two.txt"]
    assert (out / "a/b/two.txt").read_text() == "mine now"


@pytest.mark.parametrize("obstacle", ["file", "folder", "file for folder", "link", "folder link"])
def test_what_metricgen_did_not_write_stops_the_run(out, tmp_path, obstacle):
    (tmp_path / "elsewhere").mkdir()
    if obstacle == "file for folder":
        (out / "c").write_text("mine")
    elif obstacle == "folder link":
        (out / "c").symlink_to(tmp_path / "elsewhere")
    else:
        (out / "c").mkdir()
        path = out / "c/three.txt"
        {
            "file": lambda: path.write_text("mine"),
            "folder": path.mkdir,
            "link": lambda: path.symlink_to(tmp_path / "elsewhere/new"),
        }[obstacle]()
    before = snapshot(tmp_path)
    with pytest.raises(output.OutputError, match="did not write"):
        write(out, SECOND)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("line", ["my own notes", f"{'0' * 64}  ../outside.txt"])
def test_a_damaged_manifest_is_refused(out, line):
    with (out / output.MANIFEST).open("a") as manifest:
        manifest.write(f"{line}\n")
    with pytest.raises(output.OutputError, match=f"{output.MANIFEST}:5"):
        write(out, SECOND)


def test_a_merge_conflict_in_the_manifest_is_repaired(out):
    header, first, *rest = (out / output.MANIFEST).read_text().splitlines()
    both = ["<<<<<<< ours", first, "=======", f"{'0' * 64}  a/b/two.txt", ">>>>>>> theirs"]
    (out / output.MANIFEST).write_text("\n".join([header, *both, *rest]))
    assert write(out, SECOND).delete == ["a/b/two.txt"]
    assert not output.plan(out, SECOND).problems


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", range(4))
@pytest.mark.parametrize("target", ["out", "new/nested"])
def test_a_failure_at_any_step_changes_nothing(out, tmp_path, monkeypatch, target, step, failure):
    before, replace, calls = snapshot(tmp_path), os.replace, iter(range(100))

    def failing(source, destination):
        if next(calls) == (step if target != "out" else step + 2):
            raise failure
        replace(source, destination)

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises((output.OutputError, KeyboardInterrupt)):
        write(tmp_path / target, SECOND)
    assert snapshot(tmp_path) == before
