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
            - github.com/watchmatrix/watchmatrix/internal/textfile
            - github.com/watchmatrix/watchmatrix/internal/redact
            - github.com/watchmatrix/watchmatrix/internal/resultfile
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
    rules:
      # Released exports that are deprecated for everybody else.
      - linters: [staticcheck]
        text: only watchmatrix itself needs this
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
