TEST_NEEDS += chromium:chromium

.PHONY: chart

chart: ## Redraw the benchmarks' chart from their tables
	go run ./test/bench/chart
