PYTHON ?= python3
BIN := .venv/bin
DATA ?= data

.PHONY: install demo services servers test lint chaos chaos-replicated soak rankers departure-weights
.PHONY: $(addprefix bench-,accuracy clockwork commands files intents lifestyle many-files periods places presence reads refresh stays stream timers)

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

# Quix Streams' state store has no build for Python 3.15.
.cache/quix/installed:
	python3.14 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet quixstreams
	touch $@

servers:
	deploy/install-packages.sh java mvn redis-server

demo: install
	$(BIN)/wayfold demo

services: install servers
	$(BIN)/python -m deploy.services

# As tests/conftest.py sets them. Compiling first spares both test processes from doing it.
test: export NUMBA_BOUNDSCHECK = 1
test: export NUMBA_CACHE_DIR = $(CURDIR)/.cache/kernels
test: .venv/installed-test
	deploy/install-packages.sh
	$(BIN)/python -c 'from deploy.services import kafka_classpath; kafka_classpath()'
	$(BIN)/wayfold compile
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests --doctest-modules src

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: install servers
	$(BIN)/python -m benchmarks.chaos $(ARGS)

chaos-replicated: install servers
	$(BIN)/python -m benchmarks.chaos --replicated --upgrade $(ARGS)

soak: install servers
	$(BIN)/python -m benchmarks.soak $(ARGS)

bench-accuracy: install
	$(BIN)/python -m benchmarks.accuracy $(DATA) $(ARGS)

rankers: install
	$(BIN)/python -m benchmarks.shipped_rankers

departure-weights: install
	$(BIN)/python -m benchmarks.departure_weights $(DATA)/studentlife $(DATA)/geolife

bench-clockwork: install
	$(BIN)/python -m benchmarks.clockwork $(ARGS)

bench-commands: install
	$(BIN)/python -m benchmarks.commands $(ARGS)

bench-files: install
	$(BIN)/python -m benchmarks.files $(ARGS)

bench-intents: install
	$(BIN)/python -m benchmarks.intents $(DATA)

bench-lifestyle: install
	$(BIN)/python -m benchmarks.lifestyle $(DATA)/studentlife

bench-many-files: .venv/installed-bench
	$(BIN)/python -m benchmarks.many_files $(DATA)/geolife $(ARGS)

bench-periods: install
	$(BIN)/python -m benchmarks.periods $(wildcard $(DATA)/foursquare_nyc.csv.gz) \
		$(addprefix --gps ,$(wildcard $(DATA)/geolife $(DATA)/studentlife)) $(ARGS)

bench-places: .venv/installed-bench servers
	$(BIN)/python -m benchmarks.places $(DATA) $(ARGS)

bench-presence: install
	$(BIN)/python -m benchmarks.presence $(wildcard $(DATA)/studentlife $(DATA)/geolife)

bench-reads: install servers
	$(BIN)/python -m benchmarks.reads $(ARGS)

bench-refresh: install servers
	$(BIN)/python -m benchmarks.refresh_scale

bench-stays: .venv/installed-bench
	$(BIN)/python -m benchmarks.stays $(DATA)/geolife $(ARGS)

bench-stream: .venv/installed-bench .cache/quix/installed servers
	$(BIN)/python -m benchmarks.stream $(addprefix --data ,$(wildcard $(DATA))) $(ARGS)

bench-timers: .venv/installed-bench servers
	$(BIN)/python -m benchmarks.timers $(ARGS)
