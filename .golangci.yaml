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
    - exhaustive
    - gochecksumtype
    - gocritic
    - intrange
    - lll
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
    exhaustive: {explicit-exhaustive-switch: true}
    gochecksumtype: {default-signifies-exhaustive: false}
    lll: {line-length: 130, tab-width: 1}
    nolintlint: {require-explanation: true, require-specific: true}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [gochecksumtype], path: '_test\.go'} # A test plays only the effects that its kind of run has.

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [feature-factory]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
