#!/usr/bin/env bash
# Prints Gradescope's results for the hand-in in the folder $1.
set -euo pipefail
bundle=$(cd "$(dirname "$0")" && pwd)
export WARPBOOK_CACHE=${WARPBOOK_CACHE:-$bundle/cache} WARPBOOK_NVCC=pinned

feedback=$(mktemp -d)
trap 'rm -rf "$feedback"' EXIT
# A container serves one upload and is thrown away. It shows more cores than it may use.
options=(--scheme "$bundle/scheme.toml" --feedback "$feedback" --disposable --jobs 1)
if [[ -d $bundle/course ]]; then
    options+=(--from "$bundle/course")
fi
"$bundle/warpbook" grade --gradescope "${options[@]}" "$1"
