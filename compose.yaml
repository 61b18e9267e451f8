# One emulated cluster in one container. See docs/docker.md.
services:
  cluster:
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        BASE_IMAGE: ${LAMBDABED_BASE_IMAGE:-debian:12}
    environment:
      LAMBDABED_TOPOLOGY: ${LAMBDABED_TOPOLOGY:-hybrid-16}
    volumes:
      - type: bind
        source: ${LAMBDABED_WORK:-.}
        target: /work
    init: true
    network_mode: none
    devices:
      - /dev/net/tun  # Open vSwitch's userspace datapath
    cap_drop:
      - ALL
    cap_add:
      - SYS_ADMIN
      - NET_ADMIN
      - NET_RAW
      - SYS_CHROOT
      - SETUID
      - SETGID
      - CHOWN
      - DAC_OVERRIDE
      - KILL
    security_opt:
      - apparmor:unconfined  # Docker's profile forbids every mount
    ulimits:
      nofile: 16384  # Mininet closes every possible descriptor for each process that it starts
