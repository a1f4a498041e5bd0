FUZZ += ./hdfsconf:FuzzLoad ./hdfsconf:FuzzValue

.PHONY: corpus soak-conf

corpus: ## Compare our reading of each configuration folder in CONFIGS=DIR with Hadoop's
	@test -n "$(CONFIGS)" || { echo "usage: make corpus CONFIGS=DIR, where DIR/*/hdfs-site.xml exist" >&2; exit 2; }
	@scripts/need $(JAVA_NEEDS)
	CONFIGS="$(abspath $(CONFIGS))" go test -count=1 -v -run TestConfigurationSets ./test/e2e/conf

soak-conf: ## Compare our reading of SEEDS=5000 generated configurations, from SEED=1, with Hadoop's
	@scripts/need $(JAVA_NEEDS)
	go test -count=1 -v -run TestGeneratedFiles ./test/e2e/conf -seed $(or $(SEED),1) -seeds $(or $(SEEDS),5000)
