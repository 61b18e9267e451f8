# The everyday commands; Meson does the building.
# Each first installs the Debian packages that it lacks, unless you pass PACKAGES=no.

PREFIX ?= /usr/local
MESON_OPTIONS ?=
PLUGIN_BUILD ?= build/plugin
PYTEST_OPTIONS ?=
BENCH_OPTIONS ?=
VM_TESTS ?= test_kernels.py test_links.py test_network.py test_switches.py test_clock.py test_clock_programs.py test_forwarding.py \
    test_class.py::TestBesideAnothersServer::test_only_her_own_packets_reach_it_on_any_network
MPI_TESTS ?= test_mpi.py test_sessions.py test_mpich.py test_collectives.py test_launch.py test_placement.py test_report.py test_trace.py test_scheduler.py test_debugger.py \
    test_dsm.py::test_a_miss_costs_its_messages_and_a_loop_that_polls_sees_the_store
SOAK_OPTIONS ?=
SLURM_OPTIONS ?=
FUZZ_SECONDS ?= 300
DEBIAN ?= $(shell sed -n 's/^FROM .*debian:\([0-9]*\).*/\1/p' docker/Dockerfile)
INSTALL_RELEASES ?= 12 13

packages = $(if $(filter no,$(PACKAGES)),@:,@ci/install-packages)
at_home = $(if $(filter ~/%,$(firstword $(1))),$(HOME)$(patsubst ~%,%,$(1)),$(1))
setup = test -f $(1)/build.ninja || meson setup $(1) $(MESON_OPTIONS)
# Without sudo's variables, jobs run as root, who owns the tests' temporary folders.
pytest = ci/as-root env -u SUDO_UID -u SUDO_GID -u SUDO_USER /usr/bin/python3 -B -m pytest

.PHONY: all demo test test-long test-mpi test-debian-13 test-vm unit-test fuzzers fuzz bench soak slurm lint lint-mpi install install-plugin deb test-deb test-arm64 test-install base-image clean
.NOTPARALLEL:

all:
	$(packages) run build
	@$(call setup,build/release) --prefix="$$PWD/build/stage"
	ninja -C build/release
	meson install -C build/release --no-rebuild --quiet

demo: all
	@ci/demo build/stage/bin

bench: all
	$(packages) bench
	$(packages) --unpack build/slurm slurm
	@ci/as-root /usr/bin/python3 -B ci/bench/run.py --stage build/stage --output build/bench.json $(BENCH_OPTIONS)

soak: all
	$(packages) test
	@ci/as-root ci/soak build/stage/bin/lambdabed $(SOAK_OPTIONS)

# A shell on the login node of a real Slurm, which ends with it.
slurm: all
	$(packages) --unpack build/slurm slurm
	@mkdir -p build/slurm-home
	@ci/as-root ci/slurm/cluster $(SLURM_OPTIONS) build/slurm-home

fuzzers: all
	$(packages) fuzz
	@export CC=clang; $(call setup,build/fuzz) -Dfuzzers=true -Db_sanitize=address,undefined -Db_lundef=false

# Each keeps what it has found, and any input that breaks it, in a folder of its own.
fuzz: fuzzers
	for name in cells codecs frames openflow; do \
	    ninja -C build/fuzz ci/fuzz_$$name && mkdir -p build/fuzz/$$name/corpus && \
	    (cd build/fuzz/$$name && ../ci/fuzz_$$name -max_total_time=$(FUZZ_SECONDS) corpus) || exit; \
	done

unit-test: all fuzzers
	meson test -C build/release --print-errorlogs
	@$(call setup,build/sanitize) -Dtests=enabled -Db_sanitize=address,undefined
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 meson test -C build/sanitize --print-errorlogs
	meson test -C build/fuzz --print-errorlogs --suite fuzz

test: unit-test
	$(packages) test
	@$(pytest) ci/tests -n 3 --dist loadfile -m "not long" $(PYTEST_OPTIONS)

# One at a time, since a large cluster would starve its neighbours.
test-long: all
	$(packages) test base-image
	$(packages) --unpack build/slurm slurm
	meson test -C build/release --print-errorlogs dsm/coherence --test-args 4
	@$(pytest) ci/tests -m long $(PYTEST_OPTIONS)

# The main job, and the tests that depend most on the version of Open MPI.
test-mpi: demo
	$(packages) test-mpi
	meson test -C build/release --print-errorlogs
	@$(pytest) $(addprefix ci/tests/,$(MPI_TESTS)) -n 3 --dist loadfile -m "not long" $(PYTEST_OPTIONS)

# Sudo would drop the variables, so they are named.
test-debian-13:
	ci/in-debian-13 make lint-mpi test-mpi MESON_OPTIONS=-Dwerror=true MPI_TESTS="$(MPI_TESTS)" PYTEST_OPTIONS='$(PYTEST_OPTIONS)'

# On Debian's kernel, which has what containers often lack.
test-vm: all
	$(packages) test vm
	ci/vm/run build/vm $(VM_TESTS) $(PYTEST_OPTIONS)

lint: all
	$(packages) lint
	ci/lint build/release

# The C that differs between Open MPI 4.1 and 5.0. `lint` sees only the machine's own version of it.
lint-mpi: all
	$(packages) lint-mpi
	ci/tidy build/release mpi-plugin/compat/*.c mpi-plugin/launch/openmpi/*rte/*.c

# The installed tree can be moved, so the one build serves any prefix.
install: export target = $(DESTDIR)$(call at_home,$(PREFIX))
install: all
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && umask 022 && \
	    meson install -C build/release --no-rebuild --quiet --destdir "$$fresh" && \
	    mkdir -p -- "$$target" && \
	    cp -RP --remove-destination -- "$$fresh$$PWD/build/stage/." "$$target"
	@echo "Installed $$target/bin/lambdabed"

deb:
	$(packages) run build deb
	@ci/make-deb build

# The copyright notice comes with the licence, which is not chosen yet.
test-deb: deb
	$(packages) lint
	lintian --fail-on error,warning --suppress-tags copyright-without-copyright-notice build/lambdabed.deb

test-arm64:
	$(packages) build base-image arm64
	ci/test-arm64 build/arm64 $(MESON_OPTIONS)

test-install:
	$(packages) base-image
	@ci/as-root ci/test-install $(INSTALL_RELEASES)

# The BTL and the one-sided component alone, for a real cluster, which has no circuits to lease.
# For one user, PLUGIN_DIR is ~/.openmpi/components.
install-plugin: export target = $(call at_home,$(PLUGIN_DIR))
install-plugin:
	$(packages) plugin
	@$(call setup,$(PLUGIN_BUILD)) -Dplugin_only=true --prefix=/
	ninja -C $(PLUGIN_BUILD)
	meson install -C $(PLUGIN_BUILD) --no-rebuild --quiet --destdir stage
	@folder=$${target:-$$(ompi_info --path pkglibdir --parsable | cut -d: -f3-)} && \
	    install -D -m 644 -t "$(DESTDIR)$$folder" $(PLUGIN_BUILD)/stage/lib/lambdabed/openmpi/*.so && \
	    echo "Installed the plugins in $(DESTDIR)$$folder"

# Compose reads .env, so that it then builds on this image without being told.
base-image:
	$(packages) base-image
	docker/make-base-image lambdabed-base:$(DEBIAN)
	@grep -qs '^LAMBDABED_BASE_IMAGE=' .env || printf '\nLAMBDABED_BASE_IMAGE=lambdabed-base:$(DEBIAN)\n' >>.env
	@echo "Compose will use $$(grep '^LAMBDABED_BASE_IMAGE=' .env), as set in .env"

clean:
	test ! -e build/debian-13 || ci/as-root rm -rf build/debian-13
	test ! -e build/slurm-home || ci/as-root rm -rf build/slurm-home
	rm -rf build
