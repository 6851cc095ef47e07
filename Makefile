PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(CURDIR)/.venv/$(SCRIPTS)
UV := "$(CURDIR)/.uv/$(SCRIPTS)/uv"
export PATH := $(BIN):$(PATH)

# PyPI's torch has 5 GB of CUDA on Linux and none on Windows. PyTorch's own index has the build that suits each machine.
TORCH = $(if $(UV_TORCH_BACKEND),,$(shell echo torch | $(UV) pip compile --no-deps --constraint constraints.txt \
	--torch-backend auto - >/dev/null 2>&1 && echo --torch-backend auto \
	|| echo "PyTorch's index does not answer, so torch comes from PyPI." >&2))
INSTALL = $(UV) pip install --python "$(BIN)/python" --compile-bytecode --constraint constraints.txt $(TORCH) --editable

.PHONY: repro test lint

repro: .venv/installed
	"$(BIN)/dvc" repro

test: .venv/installed-dev
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

.venv/installed: .venv/created pyproject.toml constraints.txt
	@echo "Installing the libraries. That takes a few minutes, once."
	@$(INSTALL) .
	@touch $@

.venv/installed-dev: .venv/created pyproject.toml constraints.txt
	@echo "Installing the libraries and the test tools. That takes a few minutes, once."
	@$(INSTALL) ".[dev]"
	@touch $@ .venv/installed

.venv/created: .python-version | .uv/installed
	@$(UV) venv --quiet --clear --seed .venv \
		|| { echo "Install Python $$(cat .python-version) (python.org, or \`pyenv install $$(cat .python-version)\`), and run make again."; exit 1; }
	@touch $@

# Any Python can fetch uv, which finds or downloads ours. In this folder pyenv would insist on .python-version.
.uv/installed:
	@cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	@".uv/$(SCRIPTS)/python" -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	@touch $@
