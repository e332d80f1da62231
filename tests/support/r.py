"""Installs the R packages under build/ and runs R code on them.

`mxnet` chooses the package of that name: "standin", "real" or None. The real one is looked for in
the library that REAL_MXNET_R names, and then in R's own.
"""

import fcntl
import filecmp
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "r"
NATIVE = ROOT / "build" / "native"
STANDIN = Path(__file__).parent / "mxnet_standin"


def _run(command, env=None, timeout=None, cwd=None, stderr=subprocess.PIPE):
    done = subprocess.run(
        command,
        env=env,
        cwd=cwd,
        timeout=timeout,
        stdout=subprocess.PIPE,
        stderr=stderr,
        encoding="utf-8",
    )
    if done.returncode:
        raise RuntimeError(f"R exited with {done.returncode}:\n{done.stdout}\n{done.stderr or ''}")
    return done.stdout


def _path(*libraries):
    return os.pathsep.join(str(library) for library in libraries if library)


@cache
def wheel_libmxnet():
    return Path(importlib.util.find_spec("mxnet").origin).parent / "libmxnet.so"


def build_environment(*libraries):
    """For R CMD commands. Debug information would double the time that the kernels compile."""
    BUILD.mkdir(parents=True, exist_ok=True)
    makevars = BUILD / "Makevars"
    if not makevars.exists():
        makevars.write_text("CXX17FLAGS += -g0\n")
    settings = {"R_LIBS": _path(*libraries, os.environ.get("R_LIBS")), "LC_ALL": "C.UTF-8"}
    return {"MAKEFLAGS": "-j2", "R_MAKEVARS_USER": str(makevars), **os.environ, **settings}


def install(source, library, extra=None, needs=()):
    """Installs a package unless it is there as it is. A copy beside `library` keeps its objects."""
    files = {
        path.relative_to(source): path.read_bytes()
        for path in sorted(source.rglob("*"))
        if path.is_file() and path.suffix not in (".o", ".so")
    } | (extra or {})
    digest = hashlib.sha256(repr(files).encode()).hexdigest()
    name = files[Path("DESCRIPTION")].split()[1].decode()
    stamp, copy = library / name / "source.sha256", library.parent / "sources" / name
    library.mkdir(parents=True, exist_ok=True)
    with open(library / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == digest:
            return library
        for path in [path for path in copy.rglob("*") if path.is_file()]:
            if path.relative_to(copy) not in files and path.suffix != ".o":
                path.unlink()
        for relative, content in files.items():
            path = copy / relative
            if not path.exists() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        command = ["R", "CMD", "INSTALL", "--no-lock", f"--library={library}", str(copy)]
        log = _run(command, build_environment(library, *needs), stderr=subprocess.STDOUT)
        (library / name / "install.log").write_text(log, encoding="utf-8")
        stamp.write_text(digest)
    return library


@cache
def standin_library():
    """The library that holds the stand-in, apart from ours so that the real package can be used."""
    location = {Path("inst/libmxnet.path"): f"{wheel_libmxnet()}\n".encode()}
    return install(STANDIN, BUILD / "standin", location)


def _reusing_native_objects(source):
    """Makevars that takes the objects of `make native`, whose sources are the same.

    R still finds each file's headers in its own copy, compiles the glue and links.
    """
    if not NATIVE.exists():
        return {}
    with open(NATIVE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _run(["cmake", "--build", NATIVE, "--parallel", "2"])
    # A source that has moved leaves an older object behind.
    newest = {path.stem: path for path in sorted(NATIVE.rglob("mxm_*.cc.o"), key=os.path.getmtime)}
    makevars = (source / "src" / "Makevars").read_text()
    for unit, built in sorted(newest.items()):
        makevars += (
            f"# {hashlib.sha256(built.read_bytes()).hexdigest()}\n"
            f"{Path(unit).stem}.o: {unit} Makevars\n"
            f"\t$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) -M {unit} > /dev/null\n"
            f"\tcp {shlex.quote(str(built))} $@\n"
        )
    return {Path("src/Makevars"): makevars.encode()}


@cache
def r_library():
    """The library that holds mxmetrics, as generated/R has it now. It needs no MXNet."""
    source = ROOT / "generated" / "R"
    return install(source, BUILD / "library", _reusing_native_objects(source))


@cache
def _real_mxnet():
    """The folder of MXNet's own package, or None if it does not load."""
    code = 'stopifnot("mx.model.buckets" %in% getNamespaceExports("mxnet"))'
    code += '; cat("", find.package("mxnet"), sep = "\\n")'
    libraries = _path(os.environ.get("REAL_MXNET_R"), os.environ.get("R_LIBS"))
    try:
        output = _run(["Rscript", "-e", code], {**os.environ, "R_LIBS": libraries})
    except RuntimeError:
        return None
    return Path(output.splitlines()[-1])


def has_real_mxnet():
    return _real_mxnet() is not None


def r_environment(mxnet="standin", libraries=()):
    """The environment of an R process that finds mxmetrics, `libraries` and that mxnet."""
    if mxnet == "real" and not has_real_mxnet():
        raise RuntimeError("MXNet's R package does not load; check has_real_mxnet() first")
    finders = {"standin": standin_library, "real": lambda: _real_mxnet().parent, None: lambda: ""}
    return build_environment(*libraries, r_library(), finders[mxnet]())


def attach(mxnet):
    return "".join(
        f"suppressPackageStartupMessages(library({name}, warn.conflicts = FALSE))\n"
        for name in (["mxnet", "mxmetrics"] if mxnet else ["mxmetrics"])
    )


def rscript(code, mxnet="standin", libraries=(), timeout=600):
    """Runs `code` in a new R with mxnet and mxmetrics attached, and returns what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "script.R"
        script.write_text(attach(mxnet) + code + "\n", encoding="utf-8")
        return _run(["Rscript", str(script)], r_environment(mxnet, libraries), timeout, folder)


def _real_library_on_the_wheel():
    """The real package, linked to the wheel's libmxnet. None unless its own is the same build.

    Two copies of libmxnet cannot share a process, and Python may import its own at any time.
    """
    package = _real_mxnet()
    own = package and package / "libs" / "libmxnet.so"
    if not own or not own.exists() or not filecmp.cmp(own, wheel_libmxnet(), shallow=False):
        return None
    library = BUILD / f"real-{hashlib.sha256(bytes(own) + bytes(wheel_libmxnet())).hexdigest()[:8]}"
    if not library.exists():
        partial = Path(tempfile.mkdtemp(dir=BUILD))
        shutil.copytree(package, partial / "mxnet", copy_function=os.symlink)
        (partial / "mxnet" / "libs" / "libmxnet.so").unlink()
        (partial / "mxnet" / "libs" / "libmxnet.so").symlink_to(wheel_libmxnet())
        partial.rename(library)
    return library


@cache
def embedded_r():
    """rpy2's `robjects.r`, with mxnet and then mxmetrics attached."""
    libraries = [r_library(), _real_library_on_the_wheel() or standin_library()]
    if has_real_mxnet():
        libraries.append(_real_mxnet().parent)  # for the packages that it imports
    # Once R has made libmxnet's symbols global, loading PyTorch binds to them and crashes.
    for name in filter(importlib.util.find_spec, ["torch", "mxnet"]):
        importlib.import_module(name)
    search_path = os.environ.get("LD_LIBRARY_PATH", "")
    r = importlib.import_module("rpy2.robjects").r
    # R adds the system's folder, where a Python that a test starts would find another's libpython.
    os.environ["LD_LIBRARY_PATH"] = search_path
    r("function(...) .libPaths(c(..., .libPaths()))")(*map(str, libraries))
    r(attach(mxnet=True))
    return r
