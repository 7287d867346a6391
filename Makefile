PYTHON ?= python3
BIN := .venv/bin
TOOLS ?= $(CURDIR)/.tools
NEWEST_PYTHON := 3.15
export LOCAL_MODEL_HOME ?= $(HOME)/.cache/local-model
SERVE_MODEL := scripts/local-model/serve
REAL := RTO_TEST_TOOLS="$(TOOLS)" RTO_TEST_CLAUDE_BIN="$(TOOLS)/claude" \
	RTO_TEST_NEWEST_PYTHON="$(TOOLS)/python/bin/python" RTO_TEST_LOCAL_MODEL_HOME="$(LOCAL_MODEL_HOME)"

.PHONY: demo test lint verify versions real-model newest-python

demo: .venv/with-rto  ## Analyse a bundled run.
	@scripts/isolated rto demo

test: .venv/with-test  ## Every test that needs nothing but this checkout.
	$(BIN)/pytest -q -n auto

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

verify: .venv/with-dev newest-python  ## The tests with real programs and public traces; see docs/architecture.md.
	scripts/install-test-tools "$(TOOLS)"
	$(SERVE_MODEL) 135m --version
	$(REAL) $(BIN)/pytest -q -rs -n 2 -m verify

versions: .venv/with-dev newest-python  ## The tests on the lowest declared dependencies, and on the newest Python.
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python "$(TOOLS)/lowest"
	$(BIN)/uv pip install --quiet --python "$(TOOLS)/lowest" --resolution lowest-direct -e '.[test]'
	"$(TOOLS)/lowest/bin/pytest" -q -n auto
	$(BIN)/uv venv --quiet --clear --python "$(TOOLS)/python/bin/python" "$(TOOLS)/newest"
	$(BIN)/uv pip install --quiet --python "$(TOOLS)/newest" -e '.[test]'
	"$(TOOLS)/newest/bin/pytest" -q -n auto

real-model: .venv/with-dev  ## A 3B model on this machine thinks, calls a real MCP tool server, and judges the run.
	$(SERVE_MODEL) 3b --version
	scripts/isolated $(REAL) python -m benchmarks.real_run

newest-python:
	test -d "$(TOOLS)/python" || micromamba create -q -y -p "$(TOOLS)/python" -c conda-forge python=$(NEWEST_PYTHON)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -e '.$(if $(filter rto,$*),,[$*])'
	@touch $@
