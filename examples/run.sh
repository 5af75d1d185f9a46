#!/usr/bin/env bash
# Compresses a file on the GPU, checks the round trip, and shows where the time went.
set -euo pipefail

usage="usage: $0 [--capture] [FILE] [-- OPTION...]
  FILE       what to compress; Cargo.lock by default
  --capture  also write a RenderDoc capture
  OPTION     goes to the compressor, such as --api ash or --repeat 20"

root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/install.sh
source "$root/scripts/install.sh"

input=
capture=false
while (($#)); do
  argument=$1
  shift
  case $argument in
    --capture) capture=true ;;
    -h | --help) echo "$usage" && exit ;;
    --) break ;;
    -*) fail "unknown option $argument"$'\n'"$usage" ;;
    *)
      [[ -z $input ]] || fail "more than one file"$'\n'"$usage"
      input=$argument
      ;;
  esac
done
input=${input:-$root/Cargo.lock}
[[ $input == /* ]] || input=$PWD/$input
[[ -f $input && -r $input ]] || fail "$input is not a readable file"
caller=$PWD
cd "$root"

need_rust
need_vulkan
if $capture; then need_renderdoc; fi

results=$root/profiling/$(git rev-parse --short HEAD 2>/dev/null || echo unversioned)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$results"

cargo run --release --example compress -- \
  "$input" -o "$scratch/output.gz" --trace "$results/compress.json" "$@"
gzip -dc "$scratch/output.gz" | cmp - "$input" || fail "gzip -d does not restore $input"
echo "Round trip: gzip -d restores ${input#"$caller"/} exactly"
echo "Trace: ${results#"$caller"/}/compress.json (open it at https://ui.perfetto.dev)"

# A run of its own, because RenderDoc would distort the times in the trace.
if $capture; then
  # renderdoccmd splits the program's arguments again, which mangles some file names.
  ln -s "$input" "$scratch/input"
  runner="['renderdoccmd', 'capture', '--wait-for-exit', '--capture-file', '$scratch/capture']"
  GPU_SCOPE_CAPTURE='compress' cargo run --quiet --release --example compress \
    --config "target.'cfg(all())'.runner = $runner" -- \
    "$scratch/input" -o "$scratch/captured.gz" "$@" >"$scratch/log" 2>&1 || true
  captures=("$scratch"/*.rdc)
  [[ -f ${captures[0]} ]] || fail "RenderDoc wrote no capture:"$'\n'"$(<"$scratch/log")"
  mv "${captures[0]}" "$results/compress.rdc"
  echo "Capture: ${results#"$caller"/}/compress.rdc"
  # A capture replays only on the driver that made it, and conda-forge's needs its own libraries.
  driver=${VK_DRIVER_FILES:+$(printf 'VK_DRIVER_FILES=%q ' "$VK_DRIVER_FILES")}
  if [[ ${VK_DRIVER_FILES:-} == "$conda_prefix"/* ]]; then
    driver+=$(printf 'LD_LIBRARY_PATH=%q ' "$conda_prefix/lib")
  fi
  printf 'Open it with: %sqrenderdoc %q\n' "$driver" "${results#"$caller"/}/compress.rdc"
fi
