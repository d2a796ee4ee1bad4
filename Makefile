PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-lowest lint wheel-check

install: .venv/with-tools

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

.venv/with-tools: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/wikirecs demo

test: install
	$(BIN)/pytest $(TESTS)

# The quick tests and the adapters', at the lowest versions, beside RecTools and LensKit.
test-lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest -m "not system"
	.venv-lowest/bin/pytest tests/libraries/test_adapters.py

.venv-lowest/installed: pyproject.toml constraints-lowest.txt
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install --quiet --constraint constraints-lowest.txt \
	    --editable '.[dev,rectools,lenskit]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The built wheel, in an empty environment outside the checkout, runs the demo and finds its presets.
wheel-check:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m venv "$$scratch/env"; \
	"$$scratch/env/bin/pip" wheel --quiet --no-deps --wheel-dir "$$scratch" .; \
	"$$scratch/env/bin/pip" install --quiet --constraint constraints.txt "$$scratch"/*.whl; \
	cd "$$scratch"; env/bin/wikirecs demo; env/bin/wikirecs clean movielens
