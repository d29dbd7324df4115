# Every target sets up what it needs in .venv. `make test PYTHON=python3.13` picks the interpreter for a new one.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
BENCHMARKS ?= random_walk check_speed report_speed install_speed webhook_burst traffic history_size sweep_policy sweep_volume growth isolation chaos \
	stack_requests timing_noise timing_story calibrate_speed history_page repeat_histories

# Tests start many processes, and without bytecode each would compile the bot again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-page lint bench mutants constraints
.NOTPARALLEL:

demo: .venv/has-bot
	@$(BIN)/baseline-bot demo

# One worker more than there are cores, because the server's tests spend much of their time waiting.
test: .venv/has-tools
	$(BIN)/python -m pytest -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal $(ARGS)

# The history page in the Chromium that is on the PATH.
test-page: .venv/has-playwright
	$(BIN)/python -m pytest tests/browser/history_page.py $(ARGS)

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict bot
	$(BIN)/lint-imports

# One that misses its target does not keep the others from being measured.
bench: .venv/has-playwright
	@failed=; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name || failed="$$failed $$name"; \
	done; test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }

mutants: .venv/has-tools
	@$(INSTALL) mutmut==3.10.0
	$(BIN)/python -m benchmarks.mutants $(ARGS)

# Moves every pin to its newest release. Run it on the oldest Python that is supported.
constraints: | $(BIN)/pip
	@set -e; fresh=$$(mktemp -d); trap 'rm -r "$$fresh"' EXIT; \
	$(BIN)/python -m venv "$$fresh"; \
	"$$fresh/bin/pip" install --quiet --disable-pip-version-check --editable '.[dev,postgres]'; \
	{ grep '^#' constraints.txt; "$$fresh/bin/pip" freeze --exclude-editable; } > "$$fresh/pins"; \
	cp "$$fresh/pins" constraints.txt

deploy/app-manifest.json: bot/github/manifest.py | .venv/has-bot
	$(BIN)/python -c 'from bot.github.manifest import example; open("$@", "w").write(example())'

.venv/has-bot: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing baseline-bot into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/has-tools: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing baseline-bot and its test tools into .venv"
	@$(INSTALL) --editable '.[dev,postgres]'
	@touch .venv/has-bot $@

.venv/has-playwright: .venv/has-tools
	@$(INSTALL) playwright==1.66.1
	@touch $@

# pip, not python: where ensurepip is missing, venv leaves a python behind and fails.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "baseline-bot needs Python 3.11 or later; $(PYTHON) is $$($(PYTHON) --version 2>&1 | grep '^Python' || echo missing)." >&2; \
		echo "Name another one: make $(or $(MAKECMDGOALS),demo) PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -m venv .venv
