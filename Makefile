PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# The folder that holds data/ and peers/, for benchmarks and for tests on real faces.
export YAWLINE_MATERIAL ?= $(abspath ../shared)
# CI installs the programs that Debian lacks here.
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: install install-dev demo lint test test-long bench

install: .venv/installed
install-dev: .venv/installed-dev

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) -e '.[dev,train]'
	touch $@

demo: install
	$(BIN)/yawline demo

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

test-long: install-dev
	$(BIN)/pytest -m long

bench: install-dev
	$(BIN)/python -m benchmarks $(ONLY)
