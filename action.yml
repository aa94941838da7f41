name: embedlint
description: Checks that a site's headers, frames and scripts agree on what the browser, and an AI agent, may do.
branding:
  icon: shield
  color: blue

inputs:
  path:
    description: The files or folders to report on, one per line, or one .har file.
    default: .
  config:
    description: The configuration file. By default .embedlint.yaml in the project root, if there is one.
  fail-on:
    description: The least severity that fails the step, which is error, warning, note or never.
    default: error
  baseline:
    description: A baseline file. The findings that it records are left out.
  strict:
    description: With `true`, anything that went unchecked fails the step.
    default: "false"
  fail-on-change:
    description: On a pull request or in a merge queue, the changes that fail the step, which are never, unapproved, wider or any.
    default: never
  policy-from:
    description: Takes the configuration and the baseline from this revision. With `base`, a change cannot edit its own policy.
  base:
    description: The revision to show changes against. By default the base of a pull request or a merge group. With a .har file as the path, an earlier .har file.
  token:
    description: Fetches commits where the checkout kept no credentials. It needs `contents` to be `read`.
    default: ${{ github.token }}
  url:
    description: A running site to crawl in place of the files. Several start URLs go on a line each.
  headers:
    description: "Request headers for the first URL's origin, one `Name: value` per line. Take the values from secrets."
  sarif-file:
    description: Where to write a SARIF report.
  args:
    description: More flags for `embedlint check` or `embedlint crawl`, such as `--pedantic`. No shell expands them.

outputs:
  errors:
    description: The number of errors.
    value: ${{ steps.lint.outputs.errors }}
  warnings:
    description: The number of warnings.
    value: ${{ steps.lint.outputs.warnings }}
  notes:
    description: The number of notes, whether or not they are shown.
    value: ${{ steps.lint.outputs.notes }}
  suppressed:
    description: The number of findings that a comment or the baseline silences.
    value: ${{ steps.lint.outputs.suppressed }}
  unchecked:
    description: The number of things that could not be resolved.
    value: ${{ steps.lint.outputs.unchecked }}
  changes:
    description: The number of changes in what pages allow. Empty if there was no base.
    value: ${{ steps.lint.outputs.changes }}
  wider:
    description: The number of those that let someone do more.
    value: ${{ steps.lint.outputs.wider }}
  sarif-file:
    description: The SARIF report's path. Empty if none was written.
    value: ${{ steps.lint.outputs.sarif-file }}

runs:
  using: composite
  steps:
    # Python runs with -I throughout, so that no file of the checkout is imported in place of a module.
    - name: Install embedlint
      id: install
      shell: bash
      env:
        EMBEDLINT_EXTRA: ${{ contains(inputs.args, '--browser') && '[browser]' || '' }}
      run: |
        for python in python3 python python3.{11..19} "$RUNNER_TOOL_CACHE"/Python/3.*/*/{bin/python,python.exe}; do
          if "$python" -I -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; then
            private=$("$python" -I "$GITHUB_ACTION_PATH/src/embedlint/cli/action_install.py" "$EMBEDLINT_EXTRA")
            echo "python=$private" >> "$GITHUB_OUTPUT"
            exit 0
          fi
        done
        echo "::error title=embedlint::This runner has no Python 3.11 or later with venv; add actions/setup-python."
        exit 2

    - name: Run embedlint
      id: lint
      shell: bash
      env:
        EMBEDLINT_PYTHON: ${{ steps.install.outputs.python }}
        # What embedlint remembers of a run ends with the job, so that no pull request can leave a verdict for another.
        XDG_CACHE_HOME: ${{ runner.temp }}/embedlint-cache
        EMBEDLINT_HEADERS: ${{ inputs.headers || env.EMBEDLINT_HEADERS }}
        EMBEDLINT_INPUT_PATH: ${{ inputs.path }}
        EMBEDLINT_INPUT_CONFIG: ${{ inputs.config }}
        EMBEDLINT_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        EMBEDLINT_INPUT_BASELINE: ${{ inputs.baseline }}
        EMBEDLINT_INPUT_STRICT: ${{ inputs.strict }}
        EMBEDLINT_INPUT_FAIL_ON_CHANGE: ${{ inputs.fail-on-change }}
        EMBEDLINT_INPUT_POLICY_FROM: ${{ inputs.policy-from }}
        EMBEDLINT_INPUT_BASE: ${{ inputs.base }}
        EMBEDLINT_INPUT_TOKEN: ${{ inputs.token }}
        EMBEDLINT_INPUT_URL: ${{ inputs.url }}
        EMBEDLINT_INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        EMBEDLINT_INPUT_ARGS: ${{ inputs.args }}
      run: '"$EMBEDLINT_PYTHON" -I -X utf8 -m embedlint.cli.action'
