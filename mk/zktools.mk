.PHONY: bench-zk test-zk-clients test-zk-secure-clients soak-zk

TEST_NEEDS += script:bsdutils
BENCHES += bench-zk
FUZZ += ./zkserver/config:FuzzZooCfg ./zkserver/config:FuzzServerLine ./zkserver/cli:FuzzSplit

bench-zk: test-needs bin/zkserver ## Time three zkserver members beside ZooKeeper (ARGS='-quick -ours -run Load -cases writes')
	go test -tags bench -count=1 -v -timeout 60m ./test/bench/zk $(ARGS)

test-zk-clients: test-needs bin/zkserver ## Run the test suites of kazoo and go-zookeeper against ZooKeeper and zkserver
	@scripts/need python3:python3-venv gcc:gcc python3-config:python3-dev unshare:util-linux ip:iproute2 krb5-config:libkrb5-dev
	go test -tags suites -count=1 -v -timeout 120m ./test/suites $(ARGS)

test-zk-secure-clients: ## Run only kazoo's SASL and TLS tests, against zkserver alone
	$(MAKE) test-zk-clients ARGS="-run Kazoo -only 'test_sasl or TestSSLClient'"

soak-zk: test-needs bin/zkserver ## Run the differential and fault tests of zkserver for longer, from a fresh seed
	go test -count=1 -v -timeout 120m ./test/e2e/zk -run 'Differential|Faults' -seed 0 -scale 20
