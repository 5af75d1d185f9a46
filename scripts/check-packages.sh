#!/usr/bin/env bash
# Uses the crates from outside the checkout, as packaged and from a git URL: runs the README's first
# program, installs the command, and has that read the program's trace.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/install.sh
source scripts/install.sh

need_rust
need_vulkan
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# One for all builds, so that wgpu is compiled once.
export CARGO_TARGET_DIR=$root/target/packages CARGO_PROFILE_DEV_DEBUG=false

program=$(awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' README.md)
[[ $program == *"fn main"* ]] || fail "the README's first Rust block is not a program"

# use_it NAME MANIFEST_END INSTALL_ARGUMENT...
use_it() (
  mkdir -p "$scratch/$1/src"
  cd "$scratch/$1"
  printf '%s\n' "$program" >src/main.rs
  printf '%s\n' '[package]' "name = '$1'" "edition = '2024'" \
    '[dependencies]' "pollster = '0.4'" "wgpu = '30'" "$2" >Cargo.toml
  GPU_SCOPE_TRACE=streamed.json RUSTFLAGS='--deny warnings' cargo run --quiet
  grep --quiet '"timing":"measured"' streamed.json || fail "$1: the program measured nothing"

  RUSTFLAGS='--deny warnings' cargo install --quiet --debug --root . --features cli "${@:3}"
  bin/gpu-scope summary streamed.json | grep 'on .*wgpu 30' || fail "$1: the command gave no summary"
)

say "From the packages"
rm -rf "$CARGO_TARGET_DIR/package"
cargo package --quiet --no-verify --allow-dirty --package gpu-scope-macros --package gpu-scope
for crate in gpu-scope gpu-scope-macros; do
  mkdir "$scratch/$crate"
  tar --extract --file "$CARGO_TARGET_DIR/package/$crate"-[0-9]*.crate \
    --directory "$scratch/$crate" --strip-components 1
  for file in README.md LICENSE-MIT LICENSE-APACHE; do
    [[ -s $scratch/$crate/$file ]] || fail "the package $crate lacks $file"
  done
done
# Stands in for the registry, which may not have this version yet.
macros="patch.crates-io.gpu-scope-macros.path = '$scratch/gpu-scope-macros'"
mkdir "$scratch/.cargo"
echo "$macros" >"$scratch/.cargo/config.toml"
use_it packaged "gpu-scope = { path = '../gpu-scope', features = ['wgpu-30'] }" --path ../gpu-scope
rm -r "$scratch/.cargo"

say "From a git URL"
# A repository of its own, so that uncommitted changes are checked too.
repository=$CARGO_TARGET_DIR/repository
rm -rf "$repository"
git init --quiet "$repository"
git --git-dir "$repository/.git" --work-tree "$root" add --all
git -C "$repository" -c user.name=check -c user.email=check@example.invalid -c commit.gpgsign=false \
  commit --quiet --message Snapshot
url=file://${repository// /%20}
use_it cloned "gpu-scope = { git = '$url', features = ['wgpu-30'] }" --git "$url" gpu-scope
