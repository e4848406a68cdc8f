#!/usr/bin/env bash
# Hashes Proviso's sources, since a branch or a tag can move.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"
hash=$(find Cargo.* crates -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
echo "hash=$hash" >>"$GITHUB_OUTPUT"
