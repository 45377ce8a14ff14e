# Each target makes its own environment in .venv; only Python 3.11 or later is needed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: audit test lint reports

audit: .venv/ready
	$(BIN)/riccati-verify audit

test: .venv/ready
	$(BIN)/pytest -n auto --dist worksteal -m ""

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The audit and its counterexamples, as committed in reports/.
reports: .venv/ready
	rm -rf reports/latest
	$(BIN)/riccati-verify audit
	rm -rf reports/cases
	cp -R reports/latest/report.md reports/latest/cases reports/

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
