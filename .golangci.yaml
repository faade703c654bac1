version: "2"

run:
  allow-serial-runners: true
  build-tags: [bench, realprime]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [unparam], text: '\.apply - result 0'} # the signature is the interface's

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [feature-factory]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
