# One emulated cluster in one container. See docs/docker.md.
services:
  cluster:
    build: &image
      context: .
      dockerfile: docker/Dockerfile
      args:
        BASE_IMAGE: ${LAMBDABED_BASE_IMAGE:-}
        EXTRA_PACKAGES: ${LAMBDABED_PACKAGES:-}
    environment:
      LAMBDABED_TOPOLOGY: ${LAMBDABED_TOPOLOGY:-hybrid-16}
    volumes:
      - type: bind
        source: ${LAMBDABED_WORK:-.}
        target: /work
      - state:/run/lambdabed
    init: true
    network_mode: none
    devices:
      - /dev/net/tun  # each end of a link is a TAP device
    cap_drop:
      - ALL
    cap_add:
      - SYS_ADMIN     # without it, Docker forbids the user namespace in which the cluster runs
      - SETUID        # become the owner of /work
      - SETGID        # and join that owner's group
      - SETFCAP       # if that owner is root, enter the user namespace as root
      - CHOWN         # give that user a home and the folder of the cluster's state
      - KILL          # pass on the signal that stops the cluster
      - DAC_OVERRIDE  # let root's own commands use /work and the cluster's files
    security_opt:
      - apparmor:unconfined  # Docker's profile forbids every mount
    ulimits:
      nofile: 16384  # Mininet closes every possible descriptor for each process that it starts

  # `docker compose --profile dashboard up -d` adds a live view on the machine's own loopback.
  dashboard:
    profiles: [dashboard]
    build: *image
    entrypoint: [/opt/lambdabed/bin/lambdabed, dashboard, --port, "${LAMBDABED_PORT:-8080}"]
    volumes:
      - state:/run/lambdabed
    # A plain `down` passes over services with a profile. This way the kernel ends it with the cluster.
    pid: service:cluster
    depends_on: [cluster]
    network_mode: host
    cap_drop:
      - ALL
    cap_add:
      - DAC_OVERRIDE  # reach the sockets of the owner of /work

volumes:
  state:
    driver_opts: {type: tmpfs, device: tmpfs, o: mode=755}
