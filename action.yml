name: podfit
description: Check that each Kubernetes, Argo or Tekton pod will start on the node pools where it can land.
branding:
  icon: cpu
  color: blue
inputs:
  paths:
    description: Files or folders to check, one a line.
    default: .
  args:
    description: More arguments for podfit check, one a line, such as --require=apps, --require=images or --target=linux/arm64.
    default: ""
  fail-on:
    description: The lowest severity that fails the step (error, warning or note), or never.
    default: error
  sarif-file:
    description: Write SARIF to this file, in place of annotations.
    default: ""
  fetch-args:
    description: More arguments for podfit fetch, one a line, such as --ca-file=ca.pem.
    default: ""
  cache:
    description: Whether to keep the fetched sources in the cache of GitHub Actions (true or false).
    default: "true"
  python:
    description: A Python 3.11 or later.
    default: python
runs:
  using: composite
  steps:
    - name: Install podfit
      id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/podfit"
        scripts=bin
        [ "$RUNNER_OS" != Windows ] || scripts=Scripts
        "$RUNNER_TEMP/podfit/$scripts/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "$RUNNER_TEMP/podfit/$scripts/podfit" > "$RUNNER_TEMP/podfit/program"
        "$RUNNER_TEMP/podfit/$scripts/python" -I -c \
          'from podfit.files.storage import cache_folder; print("store=%s" % (cache_folder() / "sources"))' >> "$GITHUB_OUTPUT"
    - name: Restore the sources
      id: restore
      if: ${{ inputs.cache == 'true' && hashFiles('**/podfit.sources.json') != '' }}
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.install.outputs.store }}
        key: podfit-sources-${{ hashFiles('**/podfit.sources.json') }}
    - name: Fetch the sources
      id: fetch
      if: ${{ hashFiles('**/podfit.sources.json') != '' }}
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        FETCH_ARGS: ${{ inputs.fetch-args }}
      # The status is kept for the last step, so that what could be fetched is still checked.
      run: |
        arguments=()
        previous=
        while IFS= read -r line; do
          if [[ "$line" == --config || "$line" == --config=* || "$previous" == --config ]]; then arguments+=("$line"); fi
          previous=$line
        done <<< "$ARGS"
        while IFS= read -r line; do
          [ -z "$line" ] || arguments+=("$line")
        done <<< "$FETCH_ARGS"$'\n--\n'"$PATHS"
        status=0
        "$(cat "$RUNNER_TEMP/podfit/program")" fetch "${arguments[@]}" || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"
    - name: Save the sources
      if: ${{ inputs.cache == 'true' && steps.fetch.outputs.status == '0' && steps.restore.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.install.outputs.store }}
        key: ${{ steps.restore.outputs.cache-primary-key }}
    - name: Run podfit
      shell: bash
      # Inputs come through the environment, so that the shell never reads them as code.
      env:
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        FETCH_STATUS: ${{ steps.fetch.outputs.status }}
      run: |
        arguments=(--format github)
        if [ -n "$SARIF_FILE" ]; then
          mkdir -p -- "$(dirname -- "$SARIF_FILE")"
          arguments=(--format sarif --output "$SARIF_FILE")
        fi
        if [ "$FAIL_ON" = never ]; then arguments+=(--exit-zero); else arguments+=(--fail-on "$FAIL_ON"); fi
        while IFS= read -r line; do
          [ -z "$line" ] || arguments+=("$line")
        done <<< "$ARGS"$'\n--\n'"$PATHS"
        "$(cat "$RUNNER_TEMP/podfit/program")" check "${arguments[@]}"
        [ "$FAIL_ON" = never ] || exit "${FETCH_STATUS:-0}"
