# Arguments reach recipes as "$@", never as shell text.
set positional-arguments
set shell := ["bash", "-euo", "pipefail", "-c"]

root := justfile_directory()
target := join(root, env("CARGO_TARGET_DIR", "target"))
tools := env("XDG_CACHE_HOME", home_directory() / ".cache") / "basketry"

export PATH := target / "release:" + tools / "venv/bin:" + tools / "node_modules/.bin:" + env("PATH")
export NODE_PATH := tools / "node_modules"
export PYTHONPYCACHEPREFIX := tools / "pycache"
export RUFF_CACHE_DIR := tools / "ruff"
export MYPY_CACHE_DIR := tools / "mypy"

[private]
default:
    @just --list --unsorted

# Mine the sample groceries: the leading findings, and a report
demo: build
    @mkdir -p {{ quote(target / "demo") }}
    @dmdb mine data/groceries.csv --out {{ quote(target / "demo/groceries.basketry") }}

# Run dmdb, assoc and rulegen on FILE, into the current directory. Each flag finds its stage; --assoc:top names one
[no-cd]
[no-exit-message]
mine FILE *FLAGS: build
    #!/usr/bin/env bash
    set -euo pipefail
    for word; do [[ $word != -h && $word != --help ]] || exec dmdb split-flags --help; done
    arrays=$(dmdb split-flags -- "$@")
    eval "$arrays"
    ((${#dmdb[@]} == 0)) || dmdb "${dmdb[@]}"
    assoc "${assoc[@]}"
    rulegen "${rulegen[@]}"
    ((${#export[@]} == 0)) || rulegen show "${export[@]}"
    rulegen show --quiet --distinct --top 10 "${show[@]}"
    rulegen report --quiet "${report[@]}"
    echo "Report: $(realpath -- "$report_path")"

# Given a dmdb, the same recipe starts at assoc, to try thresholds without encoding again
alias rules := mine

# Viewed, good-rated (above RATING) and bought together, from a log of user, item, action and rating. FLAGS go to `assoc pairs`
[no-cd]
[no-exit-message]
easyrec LOG RATING="5.5" *FLAGS: build
    @{{ quote(root / "scripts/easyrec.sh") }} "$@"

# Build the three commands into target/release
build:
    @cargo build --release --locked

# Run the tests that need only Rust
test *ARGS:
    cargo test --release --locked "$@"

# Run the tests that need Python or a browser: the package, report, notebook, recipes and installs
test-python *ARGS: build (_package "test") _node
    pytest "$@"

# Check formatting, lints and types in every language
lint: (_python "lint") _node
    cargo fmt --check
    cargo clippy --workspace --all-targets --release --locked -- -D warnings
    cargo clippy --release --locked -p basketry --no-default-features -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --release --locked --no-deps -p basketry
    ruff format --check
    ruff check
    mypy
    shellcheck scripts/*.sh tests/fixtures/*/*.sh .ci/run
    prettier --log-level warn --check crates/basketry-export/src/report
    eslint
    tsc

# Time Basketry beside other tools: every job, or those whose name holds a FILTER. See `just bench --help`
bench *FILTER: build (_package "bench")
    @python -m bench "$@"

# Compare the recommender's hit rate with other methods', on every data set or those whose name holds a FILTER
accuracy *FILTER: (_package "bench")
    @python -m bench.accuracy "$@"

# Measure each command on 32 and 320 million rows, in DIRECTORY
[no-cd]
scale DIRECTORY *STEPS: build (_python "bench")
    @PYTHONPATH={{ quote(root) }} python -m bench.scale "$@"

# Write docs/reference.md from the commands' --help
reference:
    UPDATE_REFERENCE=1 cargo test --release --locked --test integration docs::reference

_python GROUP:
    @test -x {{ quote(tools / "venv/bin/pip") }} || python3 -m venv {{ quote(tools / "venv") }}
    @pip install --quiet --disable-pip-version-check "pip>=25.1"
    @pip install --quiet --disable-pip-version-check --group "$1"

_package GROUP: (_python GROUP)
    @VIRTUAL_ENV={{ quote(tools / "venv") }} maturin develop --release --quiet

_node:
    @mkdir -p {{ quote(tools) }} && cp package.json package-lock.json {{ quote(tools) }}
    @cd {{ quote(tools) }} && npm ci --silent --no-audit --no-fund
