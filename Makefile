PYTHON ?= python3
BIN := .venv/bin
CLIENTS := $(foreach name,mlflow1 mlflow2 mlflow3 wandb19 wandb,.cache/clients/$(name)/installed)
PYTEST := $(BIN)/pytest -q $(PYTEST_FLAGS)
# A file's tests stay with one worker, since they share its servers.
BY_FILE := --dist loadfile --no-loadscope-reorder
# The tests start hundreds of Python processes, and each would compile what it imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all test-rest test-slow test-postgresql clients lint bench constraints

# make run PORT=8080
run: .venv/server-installed
	@$(BIN)/python manage.py serve --port $(or $(PORT),8000)

# The quick tests, on SQLite. They need no service and no MLflow environment, so none may be skipped.
test: .venv/dev-installed
	TEST_DATABASE=sqlite $(PYTEST) -m 'not slow' --no-skips -n auto --maxprocesses 8 --dist worksteal

# make test-all PYTEST_FLAGS=--no-skips fails a test that lacks PostgreSQL, an S3 server, nginx or Chromium.
test-all: test
	@$(MAKE) --no-print-directory test-rest

# All that `make test` leaves out. Many of these tests mostly wait, so the two passes run side by side.
test-rest: clients
	@$(MAKE) --no-print-directory -k -j 2 $(if $(filter output-sync,$(.FEATURES)),-O) test-slow test-postgresql

test-slow: clients
	TEST_DATABASE=sqlite $(PYTEST) -m slow -n 3 $(BY_FILE)

test-postgresql: clients
	TEST_DATABASE=postgresql $(PYTEST) -n 2 $(BY_FILE)

clients: .venv/dev-installed $(CLIENTS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	data=$$(mktemp -d); trap 'rm -r "$$data"' EXIT; export SHORTLIST_DATA_DIR="$$data"; \
		$(BIN)/python manage.py check --fail-level WARNING && $(BIN)/python manage.py makemigrations --check --dry-run

# Shortlist against MLflow and FastTrackML. It takes ten to fifteen minutes, and wants an idle machine.
# make bench BASELINE=a7502af runs the Shortlist of that commit beside them.
bench: .venv/dev-installed .cache/clients/mlflow3/installed
	$(BIN)/uv venv -q --clear --python $(BIN)/python .cache/clients/fasttrackml
	$(BIN)/uv pip install -q --no-deps --python .cache/clients/fasttrackml/bin/python -r benchmarks/fasttrackml.txt
	$(BIN)/python -m benchmarks.compare $(if $(BASELINE),--baseline $(BASELINE))

# Moves the pins to the newest versions. Commit them once CI has passed.
constraints: .venv/dev-installed
	$(BIN)/uv pip compile -q --upgrade --no-header --no-annotate --all-extras --python-version 3.11 \
		pyproject.toml -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/server-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt uv
	$(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -c constraints.txt -e '.[dev]'
	@touch $@ .venv/server-installed

# Each client has an environment of its own. Python compiles the third of it that the tests import.
.cache/clients/%/installed: tests/clients/environments/%.txt | .venv/dev-installed
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install -q --python $(@D)/bin/python -r $<
	@touch $@
