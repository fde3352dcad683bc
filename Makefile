PYTHON ?= python3
BIN := .venv/bin
DATA ?= data

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

demo: .venv/installed
	$(BIN)/wayfold demo

test: .venv/installed-test
	$(BIN)/python -m pytest tests --doctest-modules schemas core

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
