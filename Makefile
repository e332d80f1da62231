# MXNet 1.9.1 needs Python 3.10 or 3.11.
PYTHON ?= python3
# More for pip to install before the tests or the benchmark, such as WITH=".[rivals]".
WITH ?=
# Options for pytest or the benchmark, such as ARGS=--quick.
ARGS ?=

VENV := .venv
BIN := $(VENV)/bin
# The kernels are built by the `native` target, which rebuilds only what changed.
INSTALL := $(BIN)/pip install --quiet --config-settings=wheel.cmake=false \
  --config-settings=editable.mode=inplace --editable
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
FROM_CHECKOUT := PYTHONPATH="generator:generated/python:runtime/python$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON)
NEED_TO_BUILD := scripts/need-packages "building the kernels" \
  g++ cmake python3-venv libgomp1 libquadmath0
NEED_TO_TEST := scripts/need-packages "the tests, which run in R too" ccache git libtirpc-dev \
  ninja-build python3-dev r-base-dev r-cran-bit64 r-cran-dplyr r-cran-jsonlite r-cran-lintr \
  r-cran-markdown r-cran-testthat
# The tests build the kernels again for each way to install.
export PATH := /usr/lib/ccache:$(PATH)
# With relative paths, the installs of copies of the checkout reuse what `native` compiled.
export CCACHE_BASEDIR := $(CURDIR)
# Containers often set this, and each of the tests' many Pythons would then compile our modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-torch lint bench rivals test-gpu bench-gpu generate native library tools clean
ifeq ($(MAKELEVEL),0)
.NOTPARALLEL:
endif

demo: generate native
	@scripts/need-packages "the demo's data" dataset-fashion-mnist || echo "Going on without it."
	$(BIN)/python examples/train.py

# The kernels compile while pip installs and the linters run.
test:
	@$(NEED_TO_BUILD)
	@$(NEED_TO_TEST)
	$(MAKE) --jobs --output-sync --no-print-directory lint library
	$(PYTEST) -m "not torch" $(ARGS)

test-torch: tools native
	$(BIN)/pip install --quiet --no-compile "torch==2.13.0" torchmetrics pytorch-lightning "numpy<1.24"
	$(PYTEST) -m torch $(ARGS)

lint: tools
	$(BIN)/metricgen generate --check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python scripts/lint_cpp.py
	Rscript scripts/lint.R

bench: tools native
	R_LIBS="$$(PYTHONPATH=tests $(BIN)/python -c 'from support import r; print(r.r_library())'):$$R_LIBS" \
	  $(BIN)/python -m benchmarks $(ARGS)

# What the benchmark compares with, in an environment of its own. `make bench` uses it if it is there.
rivals:
	$(PYTHON) -m venv build/rivals
	build/rivals/bin/pip install --quiet --requirement benchmarks/rivals.txt

# These two fetch nothing: they run on $(PYTHON) as it is, from the checkout.
test-gpu bench-gpu: export MXMETRICS_CACHE ?= $(CURDIR)/build/cuda

# Most of the time goes to compiling, so each core gets a process if pytest-xdist is there.
test-gpu: library
	TEST_GPU=1 OMP_NUM_THREADS=1 $(FROM_CHECKOUT) -m pytest tests/gpu $$($(PYTHON) -c 'import xdist' \
	  2>/dev/null && echo --numprocesses logical --maxprocesses 16 --dist worksteal) $(ARGS)

bench-gpu: library
	$(FROM_CHECKOUT) -m benchmarks.gpu $(ARGS)

generate: $(VENV)/.demo
	$(BIN)/metricgen generate

native: $(VENV)/.demo library

library:
	cmake -S generated/native -B build/native -DMXMETRICS_CORE="$(CURDIR)/runtime/core" --log-level=WARNING
	cmake --build build/native --parallel "$$(getconf _NPROCESSORS_ONLN)"
	cmake --install build/native --prefix generated/python

tools: $(VENV)/.dev
	$(if $(WITH),$(BIN)/pip install --quiet $(WITH) "numpy<1.24")

$(VENV)/.demo: pyproject.toml
	@$(NEED_TO_BUILD)
	@$(PYTHON) -c 'import sys; (3, 10) <= sys.version_info < (3, 12) or \
	  sys.exit("MXNet 1.9.1 needs Python 3.10 or 3.11: run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(INSTALL) ".[cpu,examples]"
	touch $@

$(VENV)/.dev: $(VENV)/.demo
	@$(NEED_TO_TEST)
	$(INSTALL) ".[dev]"
	touch $@

clean:
	rm -rf build $(VENV) generated/python/mxmetrics/*.so
