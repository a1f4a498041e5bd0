FUZZ += ./zkserver/wire:FuzzDecode ./zkserver/server:FuzzRequests
FUZZ += ./zkserver/tree:FuzzPrepare ./zkserver/tree:FuzzApply ./zkserver/tree:FuzzLoad

.PHONY: soak-tree
soak-tree: ## Run the data tree's property tests on 100,000 cases each
	go test -count=1 -timeout 60m ./zkserver/tree -rapid.checks=100000
FUZZ += ./internal/jaas:FuzzParse ./internal/digestmd5:FuzzStep
