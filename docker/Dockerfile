ARG BASE_IMAGE=

# Packages come before the source, so that a change to the source installs nothing again.
# The default release of Debian stands only here; `make base-image` and the tests read it.
FROM ${BASE_IMAGE:-debian:13} AS runtime
COPY ci/as-root ci/install-packages ci/packages.txt /usr/src/lambdabed/ci/
COPY docker/install-runtime /usr/src/lambdabed/docker/
RUN /usr/src/lambdabed/docker/install-runtime

FROM runtime AS tools
RUN /usr/src/lambdabed/ci/install-packages build

FROM tools AS build
WORKDIR /usr/src/lambdabed
COPY . .
# What a rank loads, and the workloads, keep their source lines for the debugger.
RUN make install PREFIX=/opt/lambdabed MESON_OPTIONS=-Dtests=disabled \
    && strip --strip-debug /opt/lambdabed/bin/lambdabed /opt/lambdabed/lib/lambdabed/lambdabed-*

FROM runtime
# The user's own Debian packages. They come after the build, which need not be repeated for them.
ARG EXTRA_PACKAGES=
RUN set -f && set -- $(echo "$EXTRA_PACKAGES" | tr ',\r' '  ') && if [ $# -gt 0 ]; then \
        apt-get -qq update \
        && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends --no-remove -- "$@" \
        && apt-get clean \
        && rm -rf /var/lib/apt/lists/*; \
    fi
COPY --from=build /opt/lambdabed /opt/lambdabed
# A copy outside the installed tree calls the lambdabed on the PATH, which acts for the owner of /work.
COPY --from=build /opt/lambdabed/lib/python3/dist-packages /usr/lib/python3/dist-packages
COPY docker/entrypoint docker/wrapper /opt/lambdabed/docker/
RUN for name in lambdabed mpirun mpiexec mpicc mpicxx mpic++ mpifort mpif77 mpif90 make \
        $(find /usr/bin -name 'mpi[cf]*.mpich' -printf '%f '); do \
        ln -s /opt/lambdabed/docker/wrapper "/usr/local/bin/$name"; \
    done
ENV PATH=/usr/local/sbin:/usr/local/bin:/opt/lambdabed/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    PKG_CONFIG_PATH=/opt/lambdabed/lib/pkgconfig \
    LAMBDABED_TOPOLOGY=hybrid-16
WORKDIR /work
HEALTHCHECK --interval=5s --timeout=30s --start-period=5m CMD ["lambdabed", "status"]
ENTRYPOINT ["/opt/lambdabed/docker/entrypoint"]
