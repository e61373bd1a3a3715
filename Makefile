# Needs only Python 3.11 or newer. Everything else is installed on first use.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: run test check bench pins browser pgbouncer kernels

# make run ARGS="--port 8080"
# make run ARGS=--subject also installs what search by subject needs.
run: .venv/has-$(if $(or $(filter --subject,$(ARGS)),$(VITRAIL_SUBJECT_MODEL)),subject,core)
	@exec $(BIN)/vitrail up $(ARGS)

# make test ARGS="tests/cli -k signal"
test: check browser pgbouncer kernels
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

check: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry shared worker web cli

bench: .venv/has-dev .venv/has-bench
	$(if $(DATA),,$(error Name the folder of the data sets: make bench DATA=folder))
	$(BIN)/python -m bench "$(DATA)" $(ARGS)

# Keeps the versions that still fit. make pins ARGS=--upgrade takes the newest.
pins: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--quiet --no-annotate --custom-compile-command "make pins" --output-file constraints.txt $(ARGS)

# Or each test process would compile them for itself.
kernels: .venv/has-dev
	$(BIN)/python -c 'import tests.conftest, vitrail_web.app; vitrail_web.app.warm_up()'

# After pgbouncer, since apt installs one thing at a time.
browser: .venv/has-dev pgbouncer
	@for name in chromium chromium-browser google-chrome google-chrome-stable; do \
		command -v $$name >/dev/null && exit 0; \
	done; \
	if [ "$$(id -u)" != 0 ]; then \
		$(BIN)/playwright install chromium; \
	elif grep -qs '^ID=debian' /etc/os-release; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; \
	else \
		$(BIN)/playwright install --with-deps chromium; \
	fi

# conda-forge has none. Where it cannot be installed, its tests are skipped.
pgbouncer:
	@PATH="$$PATH:/usr/sbin"; command -v pgbouncer >/dev/null && exit 0; \
	if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends pgbouncer; \
	fi

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Vitrail needs Python 3.11 or newer: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	@touch $@ .venv/has-core
