TEST_NEEDS += ip:iproute2 nft:nftables nsenter:util-linux
BENCHES += bench-failover

.PHONY: bench-failover chaos ride-out soak-zkfc

bench-failover: test-needs build ## Time failover beside stock (ONLY=Kill|Secure|LargeNameNode|SilentFaults, TRIALS=7, SLOW_TRIALS=1)
	@scripts/need fuser:psmisc nc:netcat-openbsd
	UNDERSTUDY_BIN=$(CURDIR)/bin go test -tags bench -count=1 -v -timeout 4h -run '$(ONLY)' ./test/bench/failover

SOAK = UNDERSTUDY_BIN=$(CURDIR)/bin go test -tags soak -count=1 -v -timeout 4h ./test/chaos

chaos: test-needs build ## Strike real NameNodes on our stack with random faults (RUNS=4, ROUNDS=5, SEED)
	$(SOAK) -run Chaos -runs $(or $(RUNS),4) -rounds $(or $(ROUNDS),5) -seed $(or $(SEED),0)

ride-out: test-needs build ## Show that pauses, blips, restarts and an ensemble outage cause no failover
	$(SOAK) -run NoFalseFailover

soak-zkfc: ## Simulate the controllers under SEEDS seeds (default 1000000)
	go test -count=1 -v -timeout 4h ./zkfc/sim -run TestSeeds -seeds $(or $(SEEDS),1000000)
