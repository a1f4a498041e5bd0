.PHONY: test-secure

test-secure: test-needs ## Test Kerberos and authorization with a real KDC, NameNodes and Java peers (SCENARIO=drill)
	go test -count=1 -v ./test/e2e/secure
