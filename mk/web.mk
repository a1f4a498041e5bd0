TEST_NEEDS += chromium:chromium

.PHONY: test-page screenshot chart

PAGE_TEST = UNDERSTUDY_BIN=$(CURDIR)/bin go test -count=1 -v ./test/e2e/page

test-page: test-needs build ## Test the page, hooks, alerts and dashboard on a real cluster (SCREENSHOTS=DIR)
	$(PAGE_TEST) -screenshots '$(abspath $(SCREENSHOTS))'

screenshot: test-needs build ## Retake docs/images/page.png, after six real drills
	$(PAGE_TEST) -tags bench -run Screenshot

chart: ## Redraw the benchmarks' chart from their tables
	go run ./test/bench/chart
