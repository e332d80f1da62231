"""mxmetrics.load."""

import importlib
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import pytest

import metricgen
import mxmetrics
from support.user import user_environment

loading = importlib.import_module(mxmetrics.load.__module__)
building, caching = loading.building, loading.caching

SPEC = """\
version: 1
metrics:
  {name}:
    doc: Mean of a power of the error.
    inputs: {{label: "real[sample]", pred: "real[sample]"}}
    state:
      total: sum(abs(pred - label) ** {power})
      seen: count()
    value: total / seen
"""

FAULTS = {
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "changed": lambda path: path.write_bytes(path.read_bytes()[::-1]),
    "missing": Path.unlink,
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MXMETRICS_CACHE", str(tmp_path / "the cache"))
    return tmp_path / "the cache"


@pytest.fixture
def no_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tmp_path / "no-such-compiler"))


def write(path, name, power):
    path.write_text(SPEC.format(name=name, power=power))
    return path


def scored(metric):
    """The errors are 1 and 3."""
    metric.update(mx.nd.array([0, 1]), mx.nd.array([1, 4]))
    return metric.get()[1]


def load_slowly(*specs):
    with pytest.warns(RuntimeWarning, match=r"no C\+\+ compiler.*ndarray back end") as caught:
        module = mxmetrics.load(*specs)
    assert [warning.filename for warning in caught] == [__file__]
    return module


def test_edits_take_effect_and_a_compiler_is_used_once_there_is_one(tmp_path, monkeypatch):
    path = write(tmp_path / "-1 my spéc.yaml", "edited", 3)
    with monkeypatch.context() as patch:
        patch.setenv("CXX", str(tmp_path / "no-such-compiler"))
        cubes = load_slowly(path)
        slow = cubes.Edited()
        assert (slow.backend, scored(slow)) == ("ndarray", 14)
    assert mxmetrics.load(path) is cubes
    old = cubes.Edited()
    assert (old.backend, scored(old)) == ("fused", 14)

    # The same size and time: only the content tells the versions apart.
    times = path.stat()
    write(path, "edited", 4)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    new = mxmetrics.load(path).Edited()
    assert new.backend == "fused"
    assert scored(mxmetrics.create("edited")) == 41
    both = mxmetrics.create({"old": old, "new": new, "mae": "mae"})
    assert both._push is not None, "they should share one native call"
    assert scored(both) == [14, 41, 2]
    assert pickle.loads(pickle.dumps(both)).get() == both.get()
    assert scored(mxmetrics.create(old.get_config())) == 14
    with pytest.raises(mxmetrics.StateError, match="formula"):
        new.merge(old)

    monkeypatch.delattr(building, "generate")
    monkeypatch.delattr(building, "compile_library")
    assert mxmetrics.load(write(path, "edited", 3)) is cubes
    assert scored(mxmetrics.create("edited")) == 14


def test_only_an_edit_that_reaches_the_kernels_compiles(tmp_path, monkeypatch):
    path = write(tmp_path / "my.yaml", "reworded", 2)
    first = mxmetrics.load(path).Reworded()
    monkeypatch.setenv("CXX", str(tmp_path / "no-such-compiler"))
    text = path.read_text().replace("Mean of a", "Twice a").replace("total /", "2 * total /")
    path.write_text(text + "    example: {label: [0], pred: [1], value: 2}\n")
    second = mxmetrics.load(path).Reworded()
    assert (first.__doc__[:9], second.__doc__[:7]) == ("Mean of a", "Twice a")
    assert second.backend == "fused"
    assert scored(mxmetrics.create({"first": first, "second": second})) == [5, 10]
    path.write_text(text.replace("pred - label", "pred + label"))
    assert scored(load_slowly(path).Reworded()) == 26


def test_processes_share_one_build_repair_it_and_never_import_the_generator(tmp_path):
    write(tmp_path / "my.yaml", "shared", 2)
    code = (
        "import sys, mxmetrics; metric = mxmetrics.load('my.yaml').Shared();"
        "metric.update([0, 1], [1, 4]); print(metric.backend, metric.get()[1],"
        "'metricgen' in sys.modules)"
    )
    environment = {**user_environment(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "xdg")}
    del environment["MXMETRICS_CACHE"]

    def start(**more):
        command = [sys.executable, "-c", code]
        return subprocess.Popen(
            command, cwd=tmp_path, env=environment | more, stdout=subprocess.PIPE, text=True
        )

    racing = [start(), start()]
    assert [each.communicate(timeout=300)[0] for each in racing] == ["fused 5.0 False\n"] * 2
    assert (
        len(list((tmp_path / "xdg" / "mxmetrics").glob("*/*"))) == 2
    )  # the package and its kernels
    assert not list((tmp_path / "xdg").rglob(".building-*"))
    assert start(CXX="false").communicate(timeout=300)[0] == "fused 5.0 False\n"

    (library,) = (tmp_path / "xdg").rglob("*.so")
    (package,) = (file.parent for file in (tmp_path / "xdg").rglob("_library.py"))
    shutil.copy(library, tmp_path / "sound")
    FAULTS["truncated"](library)
    FAULTS["emptied"](package / "__init__.py")
    assert start(CXX="false").communicate(timeout=300)[0] == "ndarray 5.0 False\n"
    FAULTS["missing"](package / "_library.py")
    copier = """sh -c 'for out; do :; done; cp sound "$out"'"""  # Quicker than compiling again.
    racing = [start(CXX=copier), start(CXX=copier)]
    assert [each.communicate(timeout=300)[0] for each in racing] == ["fused 5.0 False\n"] * 2


def test_each_instruction_set_has_its_own_entry(tmp_path, monkeypatch):
    built = []

    def compile_library(sources, out, flag, only_isa):
        built.append(only_isa)
        out.write_text(only_isa)

    monkeypatch.setattr(building, "compile_library", compile_library)
    for isa in ("avx2", "portable", "avx2"):
        monkeypatch.setattr(building._calls, "about", lambda isa=isa: {"instruction_set": isa})
        assert building.kernels(tmp_path, "mine", tmp_path).read_text() == isa
    assert built == ["avx2", "portable"]


def test_mistakes_are_reported_with_their_place_and_leave_nothing(tmp_path, cache):
    path = write(tmp_path / "my.yaml", "broken", "lable")
    with pytest.raises(ValueError, match=r"(?s)my\.yaml:7:\d+: error.*did you mean `label`"):
        mxmetrics.load(path)
    assert not list(cache.glob("*/*"))
    with pytest.raises(FileNotFoundError, match="absent.yaml"):
        mxmetrics.load(tmp_path / "absent.yaml")


def test_a_failing_compiler_is_quoted(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "sh -c 'echo too old >&2; exit 1'")
    with pytest.warns(RuntimeWarning, match=r"could not compile the kernels \(too old\)"):
        module = mxmetrics.load(write(tmp_path / "my.yaml", "uncompiled", 2))
    assert scored(module.Uncompiled()) == 5


def test_an_edit_during_the_build_is_not_cached_as_the_old_spec(tmp_path, monkeypatch, no_compiler):
    (tmp_path / "specs").mkdir()
    path = write(tmp_path / "specs" / "my.yaml", "raced", 2)
    generate = building.generate

    def edit_first(*arguments):
        write(path, "raced", 3)
        generate(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(building, "generate", edit_first)
        assert scored(load_slowly(path.parent).Raced()) == 14
    write(path, "raced", 2)
    assert scored(load_slowly(path.parent).Raced()) == 5


def test_an_emptied_cache_is_rebuilt(tmp_path, cache, no_compiler):
    path = write(tmp_path / "my.yaml", "cleaned", 2)
    load_slowly(path)
    for file in [each for each in cache.rglob("*") if each.is_file()]:
        file.unlink()
    assert scored(load_slowly(path).Cleaned()) == 5
    assert list(cache.rglob("*.cc"))


def test_any_damage_to_any_file_is_repaired_before_use(tmp_path, cache, monkeypatch):
    """The generator runs once and is then replayed, and the library is any bytes."""
    path, replay, used = write(tmp_path / "my.yaml", "damaged", 2), tmp_path / "replay", []
    building.generate([path], loading._package_name([path]), replay)
    for unused in ("man", "src"):
        shutil.rmtree(replay / "R" / unused)

    def contents():
        return {file: file.read_bytes() for file in cache.rglob("*") if file.is_file()}

    monkeypatch.setattr(building, "generate", lambda _, __, out: shutil.copytree(replay, out))
    monkeypatch.setattr(
        building, "compile_library", lambda _, out, *__, **___: out.write_bytes(b"kernels")
    )
    monkeypatch.setattr(building, "bind", lambda *_: used.append(contents()))
    package = mxmetrics.load(path).__name__
    sound = used.pop()
    kinds = {file.suffix for file in sound}
    assert kinds >= {".py", ".R", ".cc", ".h", ".so", ".json", ".yaml", ""} and ".pyc" not in kinds
    for file in sound:
        for name, fault in FAULTS.items():
            fault(file)
            mxmetrics.load(path)
            assert used.pop() == sound, f"{file} was {name}"

    (library,) = cache.rglob("*.so")
    (folder,) = cache.glob(f"*/{package}/python/{package}")
    (folder / "stray.py").write_text("not generated")
    with library.open("r+b") as held:
        held.truncate(4)
        for name in [name for name in sys.modules if name.startswith(package)]:
            del sys.modules[name]
        FAULTS["truncated"](folder / "metrics" / "my.py")
        assert mxmetrics.load(path).Damaged.__doc__.startswith("Mean of a power")
        assert used.pop() == sound
        assert held.read() == b"kern", "a file that a process holds is replaced, not written to"


@pytest.mark.parametrize(
    "part", ["runtime/core/kernel/a.h", "spec/a.yaml", "generator/metricgen/a"]
)
def test_the_cache_is_keyed_by_all_that_the_generator_reads(tmp_path, monkeypatch, part):
    for name in (part, "generator/metricgen/__init__.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(metricgen.__file__, tmp_path / name)
    monkeypatch.setattr(metricgen.__spec__, "origin", str(tmp_path / name))
    before = caching.toolchain.__wrapped__()
    assert caching.toolchain.__wrapped__() == before
    (tmp_path / part).write_text("edited")
    assert caching.toolchain.__wrapped__() != before


def test_an_unusable_cache_names_the_setting(tmp_path, cache):
    cache.write_text("a file")
    with pytest.raises(OSError, match="set MXMETRICS_CACHE"):
        mxmetrics.load(write(tmp_path / "my.yaml", "homeless", 2))
