# Tests topologies on every push. To use it in your own repository, copy it there and change the
# two values under `env`.
name: topologies

on: [push, pull_request]

permissions:
  contents: read

env:
  # Where lambdabed comes from, as OWNER/NAME.
  LAMBDABED: ${{ github.repository }}
  # The files to test, as a pattern of the shell.
  FILES: topologies/*.yaml

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:12
      options: --privileged
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git make
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.LAMBDABED }}
          path: .lambdabed
      - name: Install lambdabed
        run: make -C .lambdabed install PREFIX=/usr/local
      - name: Test the topologies
        run: |
          # shellcheck disable=SC2086 # The pattern is to be expanded.
          lambdabed check $FILES --junit results.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: topology-tests
          path: results.xml
