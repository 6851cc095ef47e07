PYTHON ?= python3
BIN := $(CURDIR)/.venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
export PATH := $(BIN):$(PATH)

.PHONY: repro test lint

repro: .venv/installed
	"$(BIN)/dvc" repro

test: .venv/installed
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	@echo "Installing about 7 GB, most of it torch, and compiling it. That takes a few minutes, once."
	"$(BIN)/uv" pip install --python "$(BIN)/python" --compile-bytecode --constraint constraints.txt --editable ".[dev]"
	touch $@
