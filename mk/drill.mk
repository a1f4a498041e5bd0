.PHONY: test-drill soak-drill
test-drill: test-needs build ## Run drills, and provoke each gate, on real NameNodes
	UNDERSTUDY_BIN=$(CURDIR)/bin go test -count=1 -v -timeout 20m ./test/e2e/drill

soak-drill: test-needs build ## Have drills go wrong in the ways that take long to wait out
	UNDERSTUDY_BIN=$(CURDIR)/bin go test -count=1 -v -timeout 20m -tags soak -run TestSoak ./test/e2e/drill

FUZZ += ./zkfc/drill/schedule:FuzzParse ./zkfc/drill:FuzzRecord
