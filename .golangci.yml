version: "2"
run:
  tests: true
  build-tags: [slow, external, example]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        everything:
          deny:
            - pkg: k8s.io/kubernetes
              desc: it needs replace lines, which break go install
        matrix:
          files: ["**/matrix/*.go", "**/matrix/**/*.go", "!$test"]
          deny:
            - pkg: github.com/watchmatrix/watchmatrix
              desc: matrix knows no scenario and no backend
          allow:
            - github.com/watchmatrix/watchmatrix/matrix/report
            - github.com/watchmatrix/watchmatrix/internal/etcdbugs
            - github.com/watchmatrix/watchmatrix/internal/textfile
            - github.com/watchmatrix/watchmatrix/internal/redact
            - github.com/watchmatrix/watchmatrix/internal/resultfile
            - github.com/watchmatrix/watchmatrix/internal/xslices
          list-mode: lax
        scenarios:
          files: ["**/scenarios/*.go", "**/scenarios/**/*.go", "!$test"]
          deny:
            - pkg: github.com/watchmatrix/watchmatrix
              desc: scenarios know no cell and no backend
            - pkg: sigs.k8s.io/kind
              desc: scenarios know no backend
            - pkg: github.com/onsi/ginkgo
              desc: scenarios run without Ginkgo too
          allow:
            - github.com/watchmatrix/watchmatrix/scenarios
            - github.com/watchmatrix/watchmatrix/internal
            - github.com/watchmatrix/watchmatrix/matrix/report
          list-mode: lax
        # Under scenarios, references run one way: the root, locate and forecast, the suites, suite, trial, wire, and the pure packages.
        scenarios-internal:
          files: ["**/scenarios/internal/**", "!$test"]
          deny:
            - pkg: github.com/watchmatrix/watchmatrix/scenarios$
              desc: the public package imports the internal ones
        scenarios-suites:
          files: ["**/scenarios/internal/**", "!**/internal/locate/*", "!**/internal/forecast/*", "!$test"]
          deny:
            - pkg: github.com/watchmatrix/watchmatrix/scenarios/internal/suites/
              desc: no suite knows another, and nothing that a suite calls knows one
            - pkg: github.com/watchmatrix/watchmatrix/scenarios/internal/locate
              desc: it runs after the suites, and imports them
            - pkg: github.com/watchmatrix/watchmatrix/scenarios/internal/forecast
              desc: it runs after the suites, and imports them
        scenarios-trial:
          files: ["**/scenarios/internal/{trial,wire,clock}/*", "!$test"]
          deny:
            - pkg: github.com/watchmatrix/watchmatrix/scenarios
              desc: trial and wire build only on the clock and the checkers
          allow:
            - github.com/watchmatrix/watchmatrix/scenarios/internal/clock
            - github.com/watchmatrix/watchmatrix/scenarios/internal/history
            - github.com/watchmatrix/watchmatrix/internal/panics
            - github.com/watchmatrix/watchmatrix/scenarios/internal/violation
            - github.com/watchmatrix/watchmatrix/scenarios/internal/wire
          list-mode: lax
        scenarios-checkers:
          files: ["**/scenarios/internal/{history,violation}/*", "!$test"]
          deny:
            - pkg: github.com/watchmatrix/watchmatrix/scenarios
              desc: checkers are pure
          allow:
            - github.com/watchmatrix/watchmatrix/scenarios/internal/violation
          list-mode: lax
        e2e:
          files: ["**/e2e/*.go", "**/e2e/**/*.go"]
          deny:
            - pkg: github.com/watchmatrix/watchmatrix/tools
              desc: libraries do not import programs
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowed-packages: [github.com/onsi/gomega, github.com/onsi/ginkgo/v2]}]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/gomega, github.com/onsi/ginkgo/v2]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
