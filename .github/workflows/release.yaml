# A tag such as v0.2.0 is tested, and then published as an image, a chart and archives.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - name: Check that the tag, the crates and the chart have one version
        id: names
        run: |
          version=${GITHUB_REF_NAME#v}
          for found in "$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)" \
            "$(yq .version deploy/chart/Chart.yaml)" "$(yq .appVersion deploy/chart/Chart.yaml)"; do
            [[ $found == "$version" ]] || { echo "::error::The tag says $version, but the tree says $found."; exit 1; }
          done
          printf '%s\n' "version=$version" "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"
      - name: Install what the tests do not install themselves
        run: |
          rustup toolchain install "$RUST" --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
          rustup default "$RUST"
          sudo apt-get update
          sudo apt-get install --yes debian-archive-keyring mmdebstrap
      - run: make test
      - name: Test on kubelets, with the Dockerfile's own bases
        run: |
          mapfile -t bases < <(sed -n 's/^ARG \(.*_IMAGE=\)/\1/p' deploy/Dockerfile)
          make test-nodes "${bases[@]}"

  # Each architecture builds on its own kind of machine. Under emulation it would take hours.
  build:
    needs: test
    strategy:
      matrix:
        include:
          # A profile fits one architecture, and making it takes a control plane, as the tests do.
          - {arch: amd64, runner: ubuntu-24.04, pgo: wadmit.profdata}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    env:
      PGO: ${{ matrix.pgo }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - name: Build the archive
        run: |
          rustup toolchain install "$RUST" --profile minimal --component llvm-tools --target wasm32-unknown-unknown
          rustup default "$RUST"
          make dist
          mkdir -p "$RUNNER_TEMP/out"
          mv target/dist/*.tar.gz "$RUNNER_TEMP/out"
      - name: Build the image, and see that it starts
        env:
          ARCH: ${{ matrix.arch }}
        run: |
          make image IMAGE="wadmit:$ARCH"
          docker run --rm --read-only "wadmit:$ARCH" inspect /plugins/image-mirror.wasm
          docker save --output "$RUNNER_TEMP/out/$ARCH.image" "wadmit:$ARCH"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.arch }}
          path: ${{ runner.temp }}/out
          if-no-files-found: error

  # The only job that can write, and it runs none of the code that was built.
  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      REGISTRY: ${{ needs.test.outputs.registry }}
      VERSION: ${{ needs.test.outputs.version }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v7
        with: {path: out, merge-multiple: true}
      - name: Publish the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          image=$REGISTRY/wadmit:$VERSION
          for arch in amd64 arm64; do
            docker load --input "out/$arch.image"
            docker tag "wadmit:$arch" "$image-$arch"
            docker push "$image-$arch"
          done
          docker buildx imagetools create --tag "$image" "$image"-{amd64,arm64}
      - name: Publish the chart, with that image as its default
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          yq --inplace '.image.repository = strenv(REGISTRY) + "/wadmit"' deploy/chart/values.yaml
          helm package deploy/chart --destination out
          helm push "out/wadmit-$VERSION.tgz" "oci://$REGISTRY/charts"
      - name: Publish the archives
        working-directory: out
        run: |
          sha256sum wadmit-* >SHA256SUMS
          flags=(--verify-tag --generate-notes)
          [[ $VERSION != *-* ]] || flags+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" wadmit-* SHA256SUMS
