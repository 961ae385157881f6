PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv --quiet
# The tests start hundreds of processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test test-slow test-lowest test-oldest test-newest lint benchmark accuracy

demo: .venv/server-installed
	$(BIN)/deniable demo

quick: .venv/dev-installed
	$(BIN)/pytest -n 2 --dist worksteal -m "quick and not slow"

test: .venv/dev-installed
	$(BIN)/pytest -n 3 --dist worksteal -m "not slow"

test-slow: .venv/dev-installed
	$(BIN)/pytest -n 3 --dist worksteal -m slow

# The README's quick start, on the oldest version of each dependency that pyproject.toml allows.
test-lowest: .venv/dev-installed
	$(UV) venv --clear --python $(BIN)/python .venv/lowest
	$(UV) pip install --python .venv/lowest --resolution lowest-direct --editable ".[server]"
	$(UV) pip install --python .venv/lowest pytest pytest-timeout
	.venv/lowest/bin/pytest tests/test_readme.py

# The SDK on Python 3.9. The server does not run there, so apps are scripts in processes of their own.
test-oldest: .venv/dev-installed
	$(BIN)/python scripts/fetch_python.py .venv/oldest-python 3.9
	$(UV) venv --clear --python .venv/oldest-python/bin/python .venv/oldest
	$(UV) pip install --python .venv/oldest --editable ".[relay]" gevent numpy pytest pytest-timeout
	.venv/oldest/bin/pytest tests/vectors
	DENIABLE_TEST_PYTHON=$(CURDIR)/.venv/oldest/bin/python $(BIN)/pytest -n 3 --dist worksteal \
		tests/sdk/test_hosts.py tests/sdk/test_processes.py tests/sdk/test_whole_apps.py

# The SDK's tests, on the newest Python that conda-forge has.
test-newest: .venv/dev-installed
	$(BIN)/python scripts/fetch_python.py .venv/newest-python
	$(UV) venv --clear --python .venv/newest-python/bin/python .venv/newest
	$(UV) pip install --python .venv/newest --editable ".[server,sdk-tests]"
	.venv/newest/bin/pytest -n 3 --dist worksteal tests/sdk tests/schema tests/vectors

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

benchmark: .venv/dev-installed
	missed=0; for part in randomize_speed.py sdk_speed.py java_speed.py run_scope.py strings.py server; do \
		$(BIN)/python load_tests/$$part || missed=1; \
	done; exit $$missed

accuracy: .venv/dev-installed
	$(BIN)/python load_tests/accuracy

$(BIN)/pip:
	$(PYTHON) scripts/make_venv.py .venv

.venv/%-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
