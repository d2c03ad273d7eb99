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
  python:
    description: A Python 3.11 or later.
    default: python
runs:
  using: composite
  steps:
    - name: Install podfit
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/podfit"
        scripts=bin
        [ "$RUNNER_OS" != Windows ] || scripts=Scripts
        "$RUNNER_TEMP/podfit/$scripts/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "$RUNNER_TEMP/podfit/$scripts/podfit" > "$RUNNER_TEMP/podfit/program"
    - name: Run podfit
      shell: bash
      # Inputs come through the environment, so that the shell never reads them as code.
      env:
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        arguments=(--format github)
        [ -z "$SARIF_FILE" ] || arguments=(--format sarif --output "$SARIF_FILE")
        if [ "$FAIL_ON" = never ]; then arguments+=(--exit-zero); else arguments+=(--fail-on "$FAIL_ON"); fi
        while IFS= read -r line; do
          [ -z "$line" ] || arguments+=("$line")
        done <<< "$ARGS"$'\n--\n'"$PATHS"
        "$(cat "$RUNNER_TEMP/podfit/program")" check "${arguments[@]}"
