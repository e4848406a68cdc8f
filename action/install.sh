#!/usr/bin/env bash
# Puts proviso on PATH: the cached one, else the one released under the action's tag, else a new build.
set -euo pipefail
root=$RUNNER_TEMP/proviso-program
archive=proviso-$RUNNER_OS-$RUNNER_ARCH.tar.gz
mkdir -p "$root/bin"
# Outside the workspace, so that no Cargo or rustup settings of the project apply.
cd "$root"
if [[ ! -x bin/proviso ]]; then
    if [[ $TAG == v* ]] && gh release download "$TAG" --repo "$REPOSITORY" --pattern "$archive"; then
        tar -xzf "$archive" -C bin
        rm "$archive"
    else
        cargo install --locked --path "$GITHUB_ACTION_PATH/crates/proviso" --root .
    fi
fi
echo "$root/bin" >>"$GITHUB_PATH"
