name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  executables:
    uses: ./.github/workflows/executables.yaml

  release:
    needs: [ci, executables]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}

      - name: Check that the tag is the package's version
        run: |
          version=$(node --print "require('./package.json').version")
          test "v$version" = "$GITHUB_REF_NAME"
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"

      - name: Pack the package
        run: |
          npm ci --ignore-scripts
          mkdir release
          npm pack --pack-destination release

      - uses: actions/download-artifact@v5
        with:
          pattern: executable-*
          merge-multiple: true
          path: release

      - name: Push the images
        run: |
          common=(--platform "linux/amd64,linux/arm64" --provenance=true --sbom=true --push)
          docker buildx build "${common[@]}" --target runtime --tag "$IMAGE:$VERSION" .
          docker buildx build "${common[@]}" --target aws --tag "$IMAGE:$VERSION-aws" .

      - name: Push the chart, and write manifests that name the image
        run: |
          yq --inplace '.image.repository = strenv(IMAGE)' chart/values.yaml
          helm package chart --destination charts
          helm push "charts/landfall-$VERSION.tgz" "oci://${IMAGE%/*}/charts"
          sed "s|image: landfall:|image: $IMAGE:|" deploy/landfall.yaml > release/landfall.yaml
          cp deploy/crds.yaml release/

      - name: Write the krew manifest and the checksums
        run: npx tsx scripts/executable/main.ts describe release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/*
