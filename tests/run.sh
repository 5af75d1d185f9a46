#!/usr/bin/env bash
# Runs every test. Arguments go to `cargo test`, as in: ./tests/run.sh --test compress
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/install.sh
source scripts/install.sh

need_rust
need_clippy
need_vulkan
# Some tests run on it too: Debian 12's crashes on labels that other drivers take.
need_system_lavapipe
need_opengl
need_validation_layer
need_xvfb
need_renderdoc
need_renderdoc_replay
need_chromium
need_wasm

# Every wgpu version in one build.
cargo test --workspace --features ecosystem/all "$@"
