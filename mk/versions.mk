HADOOP_VERSIONS ?= 3.3.6 3.4.2 3.5.0
OLD_HADOOP_VERSION ?= 2.10.2
# The other end-to-end packages run no Hadoop.
HADOOP_TESTS = $(shell go list -f '{{.ImportPath}} {{.Imports}} {{.TestImports}} {{.XTestImports}}' ./test/e2e/... | awk '/test\/cluster/ || $$1 ~ /\/(conf|ipc)$$/ { print $$1 }')

.PHONY: versions
versions: test-needs build ## Run the end-to-end tests against each of HADOOP_VERSIONS, and the failover test against 2.10
	@unset HADOOP_HOME; export UNDERSTUDY_BIN=$(CURDIR)/bin; failed=; \
	run() { echo "Hadoop $$1"; v=$$1; shift; HADOOP_VERSION=$$v go test -count=1 -p 1 -timeout 30m "$$@" || failed="$$failed $$v"; }; \
	for version in $(HADOOP_VERSIONS); do run $$version $(HADOOP_TESTS); done; \
	for version in $(OLD_HADOOP_VERSION); do run $$version -run '^TestOurControllers$$' ./test/e2e/failover; done; \
	[ -z "$$failed" ] || { echo "Failed against Hadoop$$failed"; exit 1; }
