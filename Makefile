PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always 2>/dev/null || echo dev)
UNDERSTUDY_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/understudy
export UNDERSTUDY_CACHE
export CGO_ENABLED ?= 0

PROGRAMS := $(notdir $(wildcard cmd/*))
GO_BUILD = CGO_ENABLED=0 go build -ldflags '-s -w -X understudy/internal/daemon.Version=$(VERSION)'
LINT_VERSION := v2.14.0
LINT := $(UNDERSTUDY_CACHE)/tools/golangci-lint-$(LINT_VERSION)/golangci-lint

# System packages, as command:package. The files in mk/ add to TEST_NEEDS, BENCHES and FUZZ.
JAVA_NEEDS := javac:default-jdk-headless mvn:maven
TEST_NEEDS := $(JAVA_NEEDS) sshd:openssh-server ssh-keygen:openssh-client
BENCHES :=
FUZZ :=
FUZZTIME ?= 30s

.PHONY: build install lint test test-unit test-e2e test-needs demo bench fuzz clean help FORCE
.NOTPARALLEL:

build: $(PROGRAMS:%=bin/%) ## Build the static programs into bin/

bin/%: FORCE
	$(GO_BUILD) -o $@ ./cmd/$*

include $(wildcard mk/*.mk)

install: build ## Install the programs, units, completion and samples under PREFIX (default /usr/local)
	scripts/stage bin "$(DESTDIR)$(PREFIX)" "$(abspath $(PREFIX))"

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint: $(LINT) ## Run golangci-lint on all code
	$(LINT) run --allow-serial-runners ./...

test-needs:
	@scripts/need $(TEST_NEEDS)

test: test-unit test-e2e ## Run every test, installing what they need

test-unit: test-needs ## Run the tests that need no Java
	go test $$(go list ./... | grep -v /test/e2e/)

test-e2e: test-needs build ## Run the tests against real Hadoop and ZooKeeper
	UNDERSTUDY_BIN=$(CURDIR)/bin go test -count=1 -p 1 -timeout 30m ./test/e2e/...

demo: ## Run a kill -9 drill on a real HDFS cluster (KEEP=1 leaves it up)
	@scripts/need $(JAVA_NEEDS)
	@echo "Building Understudy"
	@$(MAKE) -s build
	@UNDERSTUDY_BIN=$(CURDIR)/bin go run ./test/demo

bench: $(BENCHES) ## Run every benchmark beside stock

fuzz: ## Run each fuzzer for FUZZTIME (default 30s)
	@set -e; for target in $(FUZZ); do \
		echo "$$target"; go test "$${target%%:*}" -run '^$$' -fuzz "^$${target##*:}\$$" -fuzztime $(FUZZTIME); \
	done

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-20s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
