# The first of these that is Python 3.11 to 3.13. Name another with `make PYTHON=...`.
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null \
	&& echo $$name && break; done)
BIN := .venv/bin

.PHONY: demo test lint install pins

demo: install
	@echo "An invented note, coded by the built-in model:"
	@cat docs/note.txt
	$(BIN)/python -m icdcode.predict --notes=docs/note.txt --top_k=0 --format=table
	@echo "Now a model of its own, trained on synthetic notes:"
	$(BIN)/python -m icdcode.train --flagfile=flagfiles/demo.flags
	$(BIN)/python -m icdcode.corpus.demo --count=2 | \
		$(BIN)/python -m icdcode.predict --run_dir=runs/demo --notes=- --top_k=5 --format=table
	@echo
	@echo "To try the review page, run this and open the address that it prints:"
	@echo "  $(BIN)/python -m icdcode.serve --notes=docs/note.txt"

test: .venv/requirements-dev.txt
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/requirements-dev.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

install: .venv/requirements.txt

# The copy records what was installed.
.venv/%.txt: %.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	cp $< $@

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "icdcode needs Python 3.11, 3.12 or 3.13."; exit 1; }
	$(PYTHON) -m venv .venv

# Needs uv. Run it after changing the dependencies in pyproject.toml.
PIN := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make pins"
pins:
	$(PIN) --all-extras -o requirements-dev.txt
	$(PIN) --constraint requirements-dev.txt -o requirements.txt
