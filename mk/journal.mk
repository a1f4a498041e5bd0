FUZZ += ./journal:FuzzDecodeJournalCall ./journal/segment:FuzzScan ./journal/segment:FuzzParseName ./journal/store:FuzzMetadata
FUZZ += ./internal/keystore:FuzzJCEKS
TEST_NEEDS += openssl:openssl

JOURNAL_SOAK ?= 10m

.PHONY: soak-journal mutants-journal
soak-journal: ## Simulate journal quorums from fresh seeds (JOURNAL_SOAK=10m)
	go test -count=1 -v -timeout 0 ./journal/sim -run TestRandomFaults -soak $(JOURNAL_SOAK)
	go test -count=1 -v -timeout 0 ./journal/sim -run TestPowerLossAtEveryStep -seed $$(date +%s) -seeds 3000

mutants-journal: ## Show that the simulation fails without each fsync and epoch check
	go test -count=1 -v -timeout 60m ./journal/sim -run TestMutantsAreCaught -all-mutants
