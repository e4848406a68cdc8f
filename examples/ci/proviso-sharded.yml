# Copy to .github/workflows/, and replace OWNER with the owner of the Proviso repository.
name: Proviso in shards
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  actions: read # for the baseline

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          persist-credentials: false
      - uses: OWNER/proviso@v0.1.0
        with:
          args: prove certora/confs/*/*.conf
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          artifact: proviso-shard-${{ matrix.shard }}

  # Make this the required check. It also runs if a shard failed, since a skipped check counts as passed.
  merge:
    needs: shard
    if: ${{ always() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: proviso-shard-*
          path: shards
      - uses: OWNER/proviso@v0.1.0
        with:
          args: report shards/*/report.json
          baseline-branch: ${{ github.base_ref }}
