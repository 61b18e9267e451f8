# Runs .ci/run: the linters and all tests, the long ones included, and the MPI tests on Debian 13.
name: ci

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    container:
      image: debian:12
      # Clusters need namespaces, and an init that reaps their processes.
      options: --privileged --init
      # Docker cannot keep its layers on the container's own overlay file system.
      volumes:
        - /var/lib/docker
    env:
      # The tests mount their own folders into containers, so they need a daemon that sees those.
      # The runner's daemon, whose socket has the default path, does not.
      DOCKER_HOST: unix:///run/inner-docker.sock
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates docker.io git make
      - uses: actions/checkout@v4
      - name: Trust the checkout, which belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Start Docker
        # The tests would skip themselves without it, so this fails if it does not answer.
        run: |
          setsid --fork dockerd --host "$DOCKER_HOST" >/var/log/dockerd.log 2>&1
          timeout 60 sh -c 'until docker info >/dev/null 2>&1; do sleep 1; done' ||
              { cat /var/log/dockerd.log; exit 1; }
      - run: .ci/run
