name: watchmatrix
description: Test LIST and WATCH on a real Kubernetes and etcd, in your controller, or in your cluster

inputs:
  command:
    description: run, client or check
    default: run
  args:
    description: Further arguments, split at spaces outside quotes. For client, they end in "-- PROGRAM"
  kubernetes:
    description: Kubernetes versions, such as "1.35". Quote them, or YAML reads 1.40 as 1.4
  etcd:
    description: etcd versions, such as "3.5.21"
  kine:
    description: kine versions, such as "0.17.6", in place of etcd or beside it
  matrix:
    description: A matrix file, which kubernetes, etcd and kine then filter
  cell:
    description: Run only the cell of this ID
  backend:
    description: auto, kind or process
  suite:
    description: Suites to run, separated by commas
  focus:
    description: Run only the scenarios that match this glob
  exec:
    description: A shell command to run in each cell, with KUBECONFIG set
  strict:
    description: With "false", a known failure does not fail the step
    default: "true"
  out:
    description: The folder for results and logs
    default: _artifacts
  artifact:
    description: Upload that folder under this name, which must differ between the jobs of a run

outputs:
  report:
    description: The path of report.json
    value: ${{ inputs.out }}/report.json

runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        digest=$(find go.mod go.sum e2e internal matrix scenarios tools -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=${digest:0:12}" >> "$GITHUB_OUTPUT"

    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/watchmatrix-bin
        key: watchmatrix-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    # The runner's Go fetches the toolchain that go.mod names, so the caller's Go stays as it is.
    - name: Build watchmatrix
      shell: bash
      env:
        GOTOOLCHAIN: auto
        GOWORK: "off"
        CGO_ENABLED: "0"
        VERSION: source-${{ steps.source.outputs.digest }}
      run: |
        binary="$RUNNER_TEMP/watchmatrix-bin/watchmatrix"
        if [[ ! -x "$binary" ]]; then
          # GitHub's macOS runners have Go only in their tool cache.
          for cached in "$RUNNER_TOOL_CACHE"/go/*/*/bin; do PATH=$PATH:$cached; done
          go -C "$GITHUB_ACTION_PATH/../../.." build -ldflags "-X main.version=$VERSION" -o "$binary" ./tools/watchmatrix
        fi

    - name: Run watchmatrix
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_K8S: ${{ inputs.kubernetes }}
        INPUT_ETCD: ${{ inputs.etcd }}
        INPUT_KINE: ${{ inputs.kine }}
        INPUT_MATRIX: ${{ inputs.matrix }}
        INPUT_CELL: ${{ inputs.cell }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_FOCUS: ${{ inputs.focus }}
        INPUT_EXEC: ${{ inputs.exec }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_OUT: ${{ inputs.out }}
      run: |
        case $INPUT_COMMAND in
          run | client | check) ;;
          *) echo "the input command must be run, client or check" >&2; exit 2 ;;
        esac
        # xargs reads quotes and expands nothing. It would not pass watchmatrix's exit status on.
        xargs printf '%s\0' -- <<< "$INPUT_ARGS" > "$RUNNER_TEMP/watchmatrix-args"
        args=()
        while IFS= read -r -d '' arg; do args+=("$arg"); done < "$RUNNER_TEMP/watchmatrix-args"
        "$RUNNER_TEMP/watchmatrix-bin/watchmatrix" "$INPUT_COMMAND" --strict="${INPUT_STRICT:-true}" --out "$INPUT_OUT" \
          ${INPUT_K8S:+--k8s "$INPUT_K8S"} ${INPUT_ETCD:+--etcd "$INPUT_ETCD"} ${INPUT_KINE:+--kine "$INPUT_KINE"} \
          ${INPUT_MATRIX:+--matrix "$INPUT_MATRIX"} ${INPUT_CELL:+--cell "$INPUT_CELL"} \
          ${INPUT_BACKEND:+--backend "$INPUT_BACKEND"} ${INPUT_SUITE:+--suite "$INPUT_SUITE"} \
          ${INPUT_FOCUS:+--focus "$INPUT_FOCUS"} ${INPUT_EXEC:+--exec "$INPUT_EXEC"} "${args[@]:1}"

    - name: Keep the results and logs
      if: always() && inputs.artifact != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        overwrite: true
