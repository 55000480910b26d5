#!/usr/bin/env bash
# Gradescope runs this once, when it builds the autograder's image.
set -euo pipefail
cd "$(dirname "$0")"

mapfile -t packages <packages.txt
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
chmod +x warpbook

# Marking the solutions fetches NVIDIA's compilers into the image, so that no upload needs a
# network. It also shows a broken set-up now, and not to the first student.
bash grade.sh trial >trial.json
if grep -q '"status": "failed"' trial.json; then
    cat trial.json
    echo "The solutions do not get full marks here." >&2
    exit 1
fi
rm -r trial trial.json
echo "The solutions get full marks."
