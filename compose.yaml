# One emulated cluster in one container. See docs/docker.md.
services:
  cluster:
    build: &image
      context: .
      dockerfile: docker/Dockerfile
      args:
        BASE_IMAGE: ${LAMBDABED_BASE_IMAGE:-debian:12}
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
      - SYS_ADMIN     # make the hosts' namespaces and mounts
      - SYS_CHROOT    # enter a host's mount namespace
      - NET_ADMIN     # make links, and open their TAP devices
      - NET_RAW       # the packet sockets of switches and AWG boards
      - SETUID        # run jobs as the owner of /work
      - SETGID        # and in that owner's group
      - CHOWN         # give that user a home and the cluster's sockets
      - KILL          # signal that user's jobs, as the timekeeper does all the time
      - DAC_OVERRIDE  # enter /work and the cluster's files, which only their owner may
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
