version: "2"
run:
  build-tags: [bench, dist, soak, suites]
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
