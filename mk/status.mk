BENCHES += bench-operate
FUZZ += ./zkfc/status:FuzzAnswers

.PHONY: bench-operate
bench-operate: test-needs build ## Time haadmin's views and the controller's page, at the usual size and ten times that (QUICK=1)
	UNDERSTUDY_BIN=$(CURDIR)/bin go test -tags bench -count=1 -v -timeout 30m ./test/bench/operate $(if $(QUICK),-quick)
