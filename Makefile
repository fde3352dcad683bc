PYTHON ?= python3
BIN := .venv/bin
DATA ?= data

.PHONY: install demo services chaos soak test lint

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

services: .venv/installed
	deploy/install-packages.sh java mvn redis-server
	$(BIN)/python -m deploy.services

chaos: .venv/installed
	deploy/install-packages.sh java mvn redis-server
	$(BIN)/python -m benchmarks.chaos $(ARGS)

soak: .venv/installed
	deploy/install-packages.sh java mvn redis-server
	$(BIN)/python -m benchmarks.soak $(ARGS)

.PHONY: bench-intents bench-refresh
bench-intents: .venv/installed
	$(BIN)/python -m benchmarks.intents $(DATA)

bench-refresh: .venv/installed
	deploy/install-packages.sh redis-server
	$(BIN)/python -m benchmarks.refresh_scale

test: .venv/installed-test
	deploy/install-packages.sh
	$(BIN)/python -m pytest tests --doctest-modules schemas core

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-stays: .venv/installed-bench
	$(BIN)/python -m benchmarks.stays $(DATA)/studentlife

bench-lifestyle: .venv/installed
	$(BIN)/python -m benchmarks.lifestyle $(DATA)/studentlife

bench-files: .venv/installed
	$(BIN)/python -m benchmarks.files

bench-periods: .venv/installed
	$(BIN)/python -m benchmarks.periods $(wildcard $(DATA)/foursquare_nyc.csv.gz)

.PHONY: bench-reads
bench-reads: .venv/installed
	deploy/install-packages.sh java mvn redis-server
	$(BIN)/python -m benchmarks.reads $(ARGS)

bench-stream: .venv/installed-bench
	deploy/install-packages.sh java mvn redis-server
	$(BIN)/python -m benchmarks.stream $(ARGS)

bench-accuracy: .venv/installed
	$(BIN)/python -m benchmarks.accuracy $(DATA)
