version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - gosec
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Tests run programs and read files at paths that they made, and use seeded randomness.
      - path: (_test\.go|test/.*\.go|^e2e/.*\.go)$
        linters: [gosec]
      # Their strings are short.
      - path: (_test\.go|test/.*\.go)$
        text: stringsbuilder
      # Tests read best in the harness's own words.
      - path: _test\.go$
        text: dot-imports|dot imports
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/interlock/interlock]
