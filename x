#!/usr/bin/env bash
# Readies the tools for a task, and runs it.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export CARGO_TARGET_DIR=$root/target
readonly root wasm=wasm32-unknown-unknown

usage() {
  cat <<'TEXT'
./x run            the demo: a real Kafka with consumers in trouble, and Tidemark on it
./x run FLAGS...   Tidemark with its own flags, such as --brokers localhost:9092
./x test           every linter and test, the browser's included
./x build          leaves target/release/tidemark
./x bench          the benchmarks of docs/benchmarks.md
./x bench FLAGS... only that on a large cluster, with --kminion, --burrow or --kafka-exporter BINARY
TEXT
}

has() { command -v "$1" >/dev/null; }

lacks() {
  echo "error: $1 is missing; get it with: $2" >&2
  exit 1
}

# need PROGRAM DEBIAN_PACKAGE BREW_PACKAGE
need() {
  has "$1" && return
  has apt-get || lacks "$1" "brew install $3 (or your system's package manager)"
  local admin=()
  if [[ $EUID != 0 ]]; then
    sudo -n true 2>/dev/null || lacks "$1" "sudo apt-get install $2"
    admin=(sudo)
  fi
  echo "Installing $2"
  "${admin[@]}" apt-get update -qq >/dev/null || true
  "${admin[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >/dev/null ||
    lacks "$1" "sudo apt-get install $2"
}

need_rust() {
  has cargo || lacks Rust "the installer at https://rustup.rs"
  need c++ build-essential gcc
  need make make make
  need perl perl perl
  [[ -d $(rustc --print target-libdir --target $wasm) ]] || rustup target add $wasm ||
    lacks "Rust's WebAssembly target" "rustup target add $wasm"
}

need_kafka() {
  need javac default-jdk-headless openjdk
  need mvn maven maven
}

need_databases() {
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need initdb postgresql postgresql
  PATH=$PATH:/usr/sbin need mariadbd mariadb-server-core mariadb
  need mariadb mariadb-client-core mariadb
}

need_browser() {
  need npm npm node
  [[ -n ${CHROMIUM:-} ]] || has google-chrome || has chromium-browser || need chromium chromium chromium
  (cd "$root/end2end" && { npm ls --silent >/dev/null || npm ci --no-audit --no-fund; })
}

# With every package chosen, all tasks share one set of compiled dependencies.
build() { cargo build --manifest-path "$root/Cargo.toml" --locked --workspace "$@"; }

run() {
  [[ $# != 0 ]] || need_kafka
  build --bins
  [[ $# == 0 ]] || exec "$root/target/debug/tidemark" "$@"
  exec "$root/target/debug/testkit" demo "$root/target/debug/tidemark"
}

lint() {
  need shellcheck shellcheck shellcheck
  cargo clippy --version >/dev/null || rustup component add clippy
  cargo fmt --version >/dev/null || rustup component add rustfmt
  shellcheck x .ci/run deploy/lint
  deploy/lint
  cargo fmt --all --check
  rustfmt --edition 2024 --check fuzz/fuzz_targets/*.rs
  cargo clippy --locked --workspace --all-targets -- -D warnings
  cargo clippy --locked --package tidemark-frontend --features hydrate --target $wasm -- -D warnings
  npm --prefix end2end run --silent lint
}

test_all() {
  need_kafka
  need_databases
  need_browser
  PATH=$PATH:/usr/sbin
  need nginx nginx-light nginx
  need curl curl curl
  need openssl openssl openssl
  need promtool prometheus prometheus
  has alertmanager || need prometheus-alertmanager prometheus-alertmanager alertmanager
  lint
  build --all-targets
  # The tests mostly wait, so there are more threads than cores.
  target/debug/testkit with-brokers cargo test --locked --workspace --no-fail-fast -- --test-threads 4
  javac -Xlint:all,-path -Werror -cp "target/kafka/4.4.0/*" -d target/java crates/testkit/java/*.java
  npm --prefix end2end test
}

bench() {
  need_kafka
  build --release --bins
  # The broker has 10,000 partitions open.
  ulimit -n "$(ulimit -Hn)"
  [[ $# == 0 ]] || exec "$root/target/release/testkit" bench "$root/target/release/tidemark" "$@"
  need_databases
  need_browser
  cd "$root"
  local missed=0
  target/release/testkit bench target/release/tidemark || missed=1
  cargo bench --locked --workspace --no-fail-fast --bench '*' || missed=1
  TIDEMARK_PROFILE=release npm --prefix end2end run bench || missed=1
  return $missed
}

task=${1:-}
shift || true
case $task in
  run) need_rust && run "$@" ;;
  build) need_rust && build --release --bins ;;
  test) cd "$root" && need_rust && test_all ;;
  bench) need_rust && bench "$@" ;;
  help | --help | -h) usage ;;
  *) usage >&2 && exit 2 ;;
esac
