ARCHES ?= amd64 arm64
NFPM_VERSION := v2.43.4
NFPM := $(UNDERSTUDY_CACHE)/tools/nfpm-$(NFPM_VERSION)/nfpm
# A package's version starts with a digit and has no dash. Before the first tag it counts commits.
PACKAGE_VERSION ?= $(subst -,+,$(or $(shell echo '$(VERSION)' | sed -nE 's/^v?([0-9]+\..*)/\1/p'),0.0.$(shell git rev-list --count HEAD 2>/dev/null || echo 0)+$(VERSION)))
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)

TEST_NEEDS += systemd-analyze:systemd zsh:zsh curl:curl

.PHONY: dist test-dist test-migration

$(NFPM):
	GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

dist: $(NFPM) ## Build tarballs, debs and rpms into dist/ (ARCHES='amd64 arm64')
	rm -rf dist
	@set -e; export PACKAGE_VERSION='$(PACKAGE_VERSION)' SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH); \
	for ARCH in $(ARCHES); do \
		work=dist/work; name=understudy-$$PACKAGE_VERSION-linux-$$ARCH; \
		echo "Building $$name"; \
		GOOS=linux GOARCH=$$ARCH $(GO_BUILD) -trimpath -o $$work/bin/ ./cmd/...; \
		scripts/stage $$work/bin $$work/$$name /usr/local; \
		tar -C $$work --sort=name --owner=0 --group=0 --mtime=@$$SOURCE_DATE_EPOCH -czf dist/$$name.tar.gz $$name; \
		scripts/stage $$work/bin $$work/usr /usr; \
		for format in deb rpm; do \
			ARCH=$$ARCH STAGE=$$work/usr $(NFPM) package -f deploy/package/nfpm.yaml -p $$format -t dist; \
		done; \
		rm -rf $$work; \
	done
	cd dist && sha256sum understudy* > SHA256SUMS

test-dist: test-needs dist ## Install the packages on throwaway systemd hosts, follow docs/setup.md and fail over (needs root)
	@scripts/need rpm:rpm sudo:sudo git:git
	go test -tags dist -count=1 -v -timeout 60m ./test/dist $(ARGS)

test-migration: test-needs build ## Follow all of docs/migration.md under write load
	UNDERSTUDY_BIN=$(CURDIR)/bin go test -tags soak -count=1 -v -timeout 30m ./test/e2e/migration
