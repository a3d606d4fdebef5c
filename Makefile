PYTHON ?= python3
BIN := .venv/bin
# The release that the project is tested with.
TORCH ?= torch==2.13.0

.PHONY: demo test test-corpora

demo: $(BIN)/bitrerank
	@$(BIN)/bitrerank parse samples/demo.txt

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q

# Also needs `chromium` on the PATH.
test-corpora: .venv/browser-installed
	$(BIN)/pytest -q -m corpora

$(BIN)/python:
	@$(PYTHON) -m venv .venv

# Set-up talks on standard error, so that `make demo > trees.conllu` holds only the trees.
$(BIN)/bitrerank: setup.cfg | $(BIN)/python
	@echo "Installing into .venv ..." >&2
	@$(BIN)/pip install --quiet "$(TORCH)" --editable . >&2
	@touch $@

.venv/dev-installed: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[dev]"
	@touch $@

.venv/browser-installed: .venv/dev-installed
	$(BIN)/pip install --quiet playwright
	@touch $@
