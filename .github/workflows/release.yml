# Builds the program and the wheel for Linux and macOS. For a tag like v1.2.3 it attaches them to a draft of a release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu on offer, so that the program runs with an old glibc.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - name: Build the program
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --release --locked --bin osmtide
      - name: Pack it with its manual pages and licences
        run: |
          mkdir -p dist "osmtide-$TARGET"
          cp target/release/osmtide README.md LICENSE-APACHE LICENSE-MIT "osmtide-$TARGET"
          target/release/osmtide manual -o "osmtide-$TARGET/man1"
          tar -czf "dist/osmtide-$TARGET.tar.gz" "osmtide-$TARGET"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --out dist --target-dir target/wheel
          manylinux: "2_28"
          rust-toolchain: "1.95"
      - name: Try both outside the checkout
        run: |
          cp -r examples "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          tar -xzf "$GITHUB_WORKSPACE/dist/osmtide-$TARGET.tar.gz"
          "osmtide-$TARGET/osmtide" import examples/town.osm.pbf town.tide
          python -m pip install --no-index --find-links "$GITHUB_WORKSPACE/dist" --only-binary :all: osmtide
          python -c 'import osmtide; osmtide.update("town.tide", server="examples/stream")'
          "osmtide-$TARGET/osmtide" verify town.tide | grep 'at sequence 103'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cd dist
          sums=$(sha256sum -- *)
          echo "$sums" > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "" ./*
