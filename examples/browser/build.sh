#!/usr/bin/env bash
# Builds the example page, and prints the folder that holds it.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/install.sh
source scripts/install.sh

need_rust
need_wasm
target=${CARGO_TARGET_DIR:-$PWD/target}
page=$target/browser

"${wasm_cargo[@]}" build --package browser --lib --target "$wasm_target" --target-dir "$target"
cargo run --package browser --features bind -- "$target/$wasm_target/debug/browser.wasm" "$page"
cp examples/browser/index.html "$page"

say "To see it at http://localhost:8000, run: python3 -m http.server --bind 127.0.0.1 --directory $page"
echo "$page"
