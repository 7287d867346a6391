PYTHON ?= python3
BIN := .venv/bin
TOOLS ?= $(CURDIR)/.tools

.PHONY: demo test lint verify

demo: .venv/with-rto  ## Analyse a bundled run.
	@scripts/isolated rto demo

test: .venv/with-test  ## Every test that needs nothing but this checkout.
	$(BIN)/pytest -q -n auto

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

verify: .venv/with-dev  ## The tests with real programs and public traces; docs/architecture.md says what they need.
	scripts/install-test-tools "$(TOOLS)"
	RTO_TEST_TOOLS="$(TOOLS)" RTO_TEST_CLAUDE_BIN="$(TOOLS)/claude" $(BIN)/pytest -q -rs -n 2 -m verify

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -e '.$(if $(filter rto,$*),,[$*])'
	@touch $@
