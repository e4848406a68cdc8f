# A tag such as v0.1.0 makes a draft release with a wheel and an archive for each system.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --out dist
      - name: Run the main job from the wheel, and archive its program
        run: |
          python -m venv installed
          scripts=$(find installed -maxdepth 1 \( -name bin -o -name Scripts \))
          "$scripts/python" -m pip install --no-index dist/*.whl
          test "v$("$scripts/proviso" --version | cut -d ' ' -f 2)" = "$GITHUB_REF_NAME"
          "$scripts/proviso" run examples/vault --strict
          mkdir archive
          cp LICENSE "$scripts"/proviso* archive
          tar -czf "dist/proviso-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C archive .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum proviso-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" proviso-* SHA256SUMS --repo "$GITHUB_REPOSITORY" --draft --generate-notes
