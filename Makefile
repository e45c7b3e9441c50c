PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: book pdf bench test setup pairs pins lowest

book: $(READY)  ## Run the notebooks and render them into _build/html
	$(BIN)/mccprs build

pdf: book  ## Print the book to _build/book.pdf; needs Chromium
	$(BIN)/python -m mccprs.book.pdf _build/html _build/book.pdf

test: book  ## Lint, types and tests, among them those of the built book
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --exclude '*.ipynb' --exclude '*.md' .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

bench: $(READY)  ## Time us beside the peers, then the commands and the book
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/conditional.py
	$(BIN)/python benchmarks/follow_up.py
	$(BIN)/python benchmarks/time_dependent.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/refusals.py
	$(BIN)/python benchmarks/commands.py

setup: $(READY)  ## Only the .venv

pairs: $(READY)  ## Rewrite each notebook from its .py, without outputs
	$(BIN)/python -m mccprs.book.pairs

pins: $(READY)  ## Refresh requirements.txt from pyproject.toml
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.txt

lowest: $(READY)  ## Test with the oldest versions that pyproject.toml allows; needs Python 3.11
	$(BIN)/uv venv --quiet --clear --python 3.11 _build/lowest
	$(BIN)/uv pip install --quiet --python _build/lowest --resolution lowest-direct -e '.[book,cluster]'
	$(BIN)/uv pip install --quiet --python _build/lowest -e '.[dev]'
	_build/lowest/bin/pytest -n auto --maxprocesses 4 --dist loadfile

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt -e .
	touch $@
