PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test install assets browser

run: install
	$(BIN)/otherwise

# A third worker fills the time that the others spend waiting for the browser.
test: install browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(addprefix .venv/typing/otherwise/,app.py engine pages)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

install: .venv/installed

assets: install
	$(BIN)/python benchmarks/twin_training.py
	$(BIN)/python benchmarks/twin_samples.py
	$(BIN)/python assets/make.py

# simglucose pins a Gymnasium that cannot run beside ours, so it comes without its dependencies.
# The link lets mypy see this folder as the package `otherwise`.
.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -e '.[ray,dev]'
	$(BIN)/pip install --no-deps simglucose==0.2.11
	mkdir -p .venv/typing && ln -sfn ../.. .venv/typing/otherwise
	$(BIN)/python -m compileall -q engine pages
	$(BIN)/otherwise compile
	touch $@

browser: install
	@command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update && apt-get install -y chromium; } \
		|| $(BIN)/playwright install chromium \
		|| { echo "The page tests need Chromium: install it so that 'chromium' is on PATH."; exit 1; }
