FUZZ += ./zkserver/zab:FuzzDecode ./zkserver/zab:FuzzStep ./zkserver/replica:FuzzFrames \
	./zkserver/storage:FuzzLog ./zkserver/storage:FuzzSnappy ./zkserver/storage:FuzzSmallFiles

ZAB_FIRST ?= 0
ZAB_SEEDS ?= 100000

.PHONY: soak-zab mutants-zab
soak-zab: ## Simulate ensembles under faults (ZAB_SEEDS=100000 from ZAB_FIRST=0; about 10 minutes)
	go test -count=1 -v -timeout 0 ./zkserver/sim -run TestSeeds -first $(ZAB_FIRST) -seeds $(ZAB_SEEDS)

mutants-zab: ## Show that the simulator catches ZooKeeper's historical bugs when they are put back
	go test -count=1 -v -timeout 0 ./zkserver/sim -run TestHistoricalBugsAreCaught -all-bugs
