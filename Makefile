# Each target makes its own environment in .venv; only Python 3.11 or later is needed.
PYTHON ?= python3
BIN := .venv/bin
# Importing DAPPER writes to the home folder.
PEERS := HOME="$(CURDIR)/.venv-peers" MPLBACKEND=agg OPENBLAS_NUM_THREADS=1 .venv-peers/bin

.PHONY: audit test lint reports mutation peers bench

audit: .venv/ready
	$(BIN)/riccati-verify audit

test: .venv/ready
	$(BIN)/pytest -n auto --dist worksteal -m ""

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The audit with its counterexamples and certificates, as committed in reports/.
reports: .venv/ready
	rm -rf reports/latest
	$(BIN)/riccati-verify audit
	rm -rf reports/cases reports/proofs reports/scripts
	cd reports/latest && cp -R cases proofs findings.tex $$(ls -d scripts 2>/dev/null) ..
	sed -E 's|report.html#constants-([a-z]+)-|../docs/constants/\1.md#|g' reports/latest/report.md > reports/report.md

# How many mechanical mistakes in theory/ the audit notices.
mutation: .venv/ready
	$(BIN)/python tests/mutation/planted.py
	$(BIN)/pip install --quiet cosmic-ray
	$(BIN)/python tests/mutation/kill_rate.py

# The real libraries are never dependencies of ours, so they get an environment of their own.
peers: .venv-peers/ready
	$(PEERS)/pytest tests/peers -m ""

bench: .venv-peers/ready
	set -e; for script in tests/benchmarks/*.py; do $(PEERS)/python $$script; done

.venv-peers/ready: pyproject.toml tests/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --editable . --requirement tests/peers/requirements.txt
	touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
