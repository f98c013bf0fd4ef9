name: buildimpact
description: Count what a change to a C or C++ project rebuilds, gate on its budget, and comment.
branding:
  icon: git-merge
  color: orange

inputs:
  path:
    description: A build folder, Doxygen's output or a checkout. One on each line.
    default: build
  url:
    description: The buildimpact service.
    required: true
  token:
    description: A token that may write the project. Without one, a fork's change is judged in the job.
    default: ""
  project:
    description: The project's name on the service.
    default: ${{ github.event.repository.name }}
  variant:
    description: The build configuration. Give each job of a matrix its own.
    default: default
  comment:
    description: Whether to keep a comment on the pull request, `true` or `false`.
    default: "true"
  allow-offline:
    description: Whether to judge the change in the job when the service is down, `true` or `false`.
    default: "false"
  arguments:
    description: Further arguments of `buildimpact push`. One on each line, such as `--jobs=32`.
    default: ""
  github-token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  working-directory:
    description: Where to run, and what `path` is relative to.
    default: .

outputs:
  status:
    description: The budget's status, one of pass, fail, no_baseline, inconclusive and not_configured.
    value: ${{ steps.push.outputs.status }}
  rebuild-units:
    description: How many units the change rebuilds. Empty if that is unknown.
    value: ${{ steps.push.outputs.rebuild-units }}
  report-url:
    description: The commit's page on the dashboard. Empty if nothing was uploaded.
    value: ${{ steps.push.outputs.report-url }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        # The job's own Python stays on its PATH.
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ github.action_path }}
      run: |
        venv="$RUNNER_TEMP/buildimpact-venv"
        # Without update-environment, nothing tells this Python where its shared library is.
        libraries="${LD_LIBRARY_PATH:-}"
        if [ "$RUNNER_OS" = Linux ]; then
          libraries="$(dirname "$(dirname "$PYTHON")")/lib${libraries:+:$libraries}"
        fi
        export LD_LIBRARY_PATH="$libraries"
        "$PYTHON" -m venv "$venv"
        bin="$venv/bin"
        if [ "$RUNNER_OS" = Windows ]; then bin="$venv/Scripts"; fi
        "$bin/python" -m pip install --quiet --disable-pip-version-check \
          --constraint "$SOURCE/constraints.txt" "$SOURCE"
        echo "program=$bin/buildimpact" >> "$GITHUB_OUTPUT"
        echo "libraries=$libraries" >> "$GITHUB_OUTPUT"

    - id: push
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs reach the shell only as variables, so none of them can become a command.
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        BUILDIMPACT_URL: ${{ inputs.url }}
        BUILDIMPACT_PROJECT: ${{ inputs.project }}
        BUILDIMPACT_TOKEN: ${{ inputs.token }}
        BUILDIMPACT_FORGE_TOKEN: ${{ inputs.github-token }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_VARIANT: ${{ inputs.variant }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_ALLOW_OFFLINE: ${{ inputs.allow-offline }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        arguments=(push "--variant=$INPUT_VARIANT")
        add_lines() {
          while read -r line; do
            if [ -n "$line" ]; then arguments+=("$line"); fi
          done <<< "${1//$'\r'/}"
        }
        is_true() {
          case "$2" in
            true | True | TRUE) return 0 ;;
            false | False | FALSE) return 1 ;;
            *) echo "error: the input $1 must be true or false" >&2; exit 2 ;;
          esac
        }
        if ! is_true comment "$INPUT_COMMENT"; then arguments+=(--no-comment); fi
        if is_true allow-offline "$INPUT_ALLOW_OFFLINE"; then arguments+=(--allow-offline); fi
        add_lines "$INPUT_ARGUMENTS"
        arguments+=(--)
        add_lines "$INPUT_PATH"
        "$PROGRAM" "${arguments[@]}"
