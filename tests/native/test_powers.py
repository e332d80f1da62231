"""The kernels' functions, compiled apart from any metric, against NumPy and exact arithmetic."""

import ctypes
import itertools
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]

_CPU = """
#include "mxm_vec.h"
using namespace mxm::MXM_ISA;
"""
# CUDA allows its pow an error, so the exact results must not come from the C library's.
_CUDA = """
#include "device.h"
inline double rough_pow(double x, double y) {
  const double result = pow(x, y);
  return fabs(result) == 1 ? result : result * (1 - 1.2e-16);
}
#define pow rough_pow
#include "1_numbers.cuh"
using namespace mxm;
const int kLanes = 1;
inline double load(const double* from) { return *from; }
inline void store(double* to, double x) { *to = x; }
"""
_FUNCTIONS = {"exp": np.exp, "log": np.log, "log1p": np.log1p, "floor": np.floor}
_LOOPS = "".join(
    f"""
extern "C" void run_{name}(long size, double* out, const double* x, const double* y) {{
  for (long i = 0; i < size; i += kLanes) store(out + i, {name}({operands}));
}}
"""
    for name, operands in [
        ("power", "load(x + i), load(y + i)"),
        *((name, "load(x + i)") for name in _FUNCTIONS),
    ]
)
NEEDS = {"avx512": {"avx512dq"}, "avx2": {"avx2", "fma"}}
BUILDS = {
    "avx512": ("-std=c++17", f"#define MXM_WANT_AVX512\n{_CPU}", "MXM_ISA_END"),
    "avx2": ("-std=c++17", f"#define MXM_WANT_AVX2\n{_CPU}", "MXM_ISA_END"),
    "portable": ("-std=c++17", _CPU, ""),
    "cuda": ("-std=c++14", _CUDA, ""),
}

SIZES = [0, 5e-324, 1e-310, 2.3e-308, 1e-300, 1e-17, 0.5, 1 - 2**-53, 1, 1 + 2**-52, 1.5, 2, 3, 8]
SIZES += [9, 709.7, 709.9, 745, 745.2, 2.0**52 + 1, 2.0**53, 1e300, 1.797e308, np.inf]
EDGES = [np.nan, *(sign * size for size in SIZES for sign in (1.0, -1.0))]


@pytest.fixture(scope="module", params=BUILDS)
def run(request, tmp_path_factory):
    if NEEDS.get(request.param, set()) - {*Path("/proc/cpuinfo").read_text().split()}:
        pytest.skip(f"this processor lacks {request.param}")
    standard, source, end = BUILDS[request.param]
    path = tmp_path_factory.mktemp("operators") / "operators.so"
    folders = ("runtime/core", "runtime/core/kernel", "runtime/cuda", "tests/support/cuda_emulator")
    options = [standard, "-O2", "-shared", "-fPIC", *(f"-I{ROOT / name}" for name in folders)]
    subprocess.run(
        ["g++", *options, "-o", path, "-xc++", "-"],
        input=(source + _LOOPS + end).encode(),
        check=True,
    )
    library = ctypes.CDLL(str(path))

    def call(name, x, y):
        arrays = [np.pad(np.asarray(a, float), (0, -len(x) % 8)) for a in (x, x, y)]
        library[f"run_{name}"](ctypes.c_long(len(arrays[0])), *(a.ctypes for a in arrays))
        return arrays[0][: len(x)]

    return call


@pytest.fixture
def power(run):
    return lambda x, y: run("power", x, y)


def assert_near(actual, expected, places):
    """NaN, infinities and signs are the same, and the rest differs in the last `places` at most."""
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.isnan(actual), ~numbers)
    actual, expected = actual[numbers], expected[numbers]
    np.testing.assert_array_equal(np.signbit(actual), np.signbit(expected))
    np.testing.assert_array_equal(np.isinf(actual), np.isinf(expected))
    assert np.abs(actual.view(np.int64) - expected.view(np.int64)).max() <= places


def test_powers_that_a_double_holds_are_exact(power):
    """With x = root^n, x^(m/n) is root^m."""
    rng = np.random.default_rng(0)
    cases = [(2.5, 3, 15.625), (4, 1.5, 8), *((i, 3, i**3) for i in range(-199, 200))]
    cases += [(2.0**e, m / 8, 2.0 ** (e * m // 8)) for e in (-96, 8, 96) for m in range(-80, 80)]
    cases += [(0.5, 1074, 5e-324), (5e-324, 0.5, 2.0**-537), (-2, 1023, -(2.0**1023))]
    for n, m in itertools.product((1, 2, 4, 8, 16, 32), range(1, 34)):
        most = max(n, m)
        for odd, twos in zip(
            rng.integers(1, int(2 ** (53 / most)), 60, endpoint=True) - 1 | 1,
            rng.integers(-900 // most, 900 // most, 60),
            strict=True,
        ):
            root = int(odd) * Fraction(2) ** int(twos)
            assert float(root**n) == root**n and float(root**m) == root**m
            cases.append((float(root**n), m / n, float(root**m)))
    x, y, expected = np.array(cases).T
    np.testing.assert_array_equal(power(x, y), expected)


def test_other_powers_are_near_and_ignore_their_neighbours(power):
    rng = np.random.default_rng(0)
    x = np.exp(rng.normal(size=40_000) * rng.choice([1e-8, 0.3, 3, 100], 40_000))
    x *= rng.choice([1, 1, -1], len(x))
    y = np.where(rng.random(len(x)) < 0.5, rng.uniform(-10, 10, len(x)), rng.choice(EDGES, len(x)))
    mixed = power(x, y)
    with np.errstate(all="ignore"):
        assert_near(mixed, np.power(x, y), 3)
    assert_near(mixed, power(x.repeat(8), y.repeat(8))[::8], 0)


@pytest.mark.parametrize("name", _FUNCTIONS)
def test_functions_of_one_number_are_near(run, name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60_000) * rng.choice([1e-15, 1e-8, 0.03, 1, 300], 60_000)
    with np.errstate(all="ignore"):
        x = np.concatenate([EDGES, x, np.exp(x), np.expm1(x)])
        assert_near(run(name, x, x), _FUNCTIONS[name](x.astype(np.longdouble)).astype(float), 6)
