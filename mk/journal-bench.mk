BENCHES += bench-journal

.PHONY: bench-journal
bench-journal: test-needs ## Time JournalNodes beside stock (QUICK=1; ONLY=Commit, Secure, Recovery, Mkdirs, History or Scale)
	go test -tags bench -count=1 -v -timeout 90m -run 'Test($(ONLY))' ./test/bench/journal $(if $(QUICK),-quick)
