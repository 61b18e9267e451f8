# The everyday commands; Meson does the building.
# Each first installs the Debian packages that it lacks, unless you pass PACKAGES=no.

PREFIX ?= /usr/local
MESON_OPTIONS ?=
PYTEST_OPTIONS ?=

packages = $(if $(filter no,$(PACKAGES)),@:,@ci/install-packages)
setup = test -f $(1)/build.ninja || meson setup $(1) $(MESON_OPTIONS)

.PHONY: all demo test unit-test lint install base-image clean
.NOTPARALLEL:

all:
	$(packages) run build
	@$(call setup,build/release) --prefix="$$PWD/build/stage"
	ninja -C build/release
	meson install -C build/release --no-rebuild --quiet

demo: all
	@ci/demo build/stage/bin

unit-test: all
	meson test -C build/release --print-errorlogs
	@$(call setup,build/sanitize) -Dtests=enabled -Db_sanitize=address,undefined
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 meson test -C build/sanitize --print-errorlogs

# Without sudo's variables, jobs run as root, who owns the tests' temporary folders.
test: unit-test
	$(packages) test base-image
	@ci/as-root env -u SUDO_UID -u SUDO_GID -u SUDO_USER \
	    /usr/bin/python3 -B -m pytest ci/tests $(PYTEST_OPTIONS)

lint: all
	$(packages) lint
	ci/lint build/release

# The installed tree can be moved, so the one build serves any prefix.
install: export target = $(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~%,%,$(PREFIX)),$(PREFIX))
install: all
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && umask 022 && \
	    meson install -C build/release --no-rebuild --quiet --destdir "$$fresh" && \
	    mkdir -p -- "$$target" && \
	    cp -RP --remove-destination -- "$$fresh$$PWD/build/stage/." "$$target"
	@echo "Installed $$target/bin/lambdabed"

# Compose reads .env, so that it then builds on this image without being told.
base-image:
	$(packages) base-image
	docker/make-base-image lambdabed-base:12
	@grep -qs '^LAMBDABED_BASE_IMAGE=' .env || printf '\nLAMBDABED_BASE_IMAGE=lambdabed-base:12\n' >>.env
	@echo "Compose will use $$(grep '^LAMBDABED_BASE_IMAGE=' .env), as set in .env"

clean:
	rm -rf build
