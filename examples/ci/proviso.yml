# Copy to .github/workflows/, and replace OWNER with the owner of the Proviso repository.
name: Proviso
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  actions: read # for the baseline
  security-events: write # for code scanning

jobs:
  prove:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          persist-credentials: false
      # Install npm dependencies here if there are any: npm ci --ignore-scripts
      - uses: OWNER/proviso@v0.1.0
        id: proviso
        with:
          args: run . --yes --timeout 20
          # Empty on a push, whose report becomes the next baseline.
          baseline-branch: ${{ github.base_ref }}
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.proviso.outputs.reports != '' }}
        with:
          sarif_file: ${{ steps.proviso.outputs.reports }}/report.sarif
