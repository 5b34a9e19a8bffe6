name: benchgate comment
description: >-
  Posts the verdict on a pull request from a fork or from Dependabot. Run it on workflow_run. It
  checks nothing out, and runs none of the pull request's code.

inputs:
  artifact:
    description: As in the action that measured.
    default: benchgate
  token:
    description: Needs actions to read, and pull-requests and statuses to write.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Download the report
      uses: actions/download-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/benchgate-report
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}

    - name: Install what posting needs, which is not torch
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/benchgate-venv"
        pip=("$RUNNER_TEMP/benchgate-venv/bin/pip" install --quiet)
        "${pip[@]}" httpx pydantic pyyaml rich tenacity
        "${pip[@]}" --no-deps "$GITHUB_ACTION_PATH/../../.."

    - name: Comment, and set the status
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        BENCHGATE_PAGE_URL: ${{ github.event.workflow_run.html_url }}
      run: >-
        "$RUNNER_TEMP/benchgate-venv/bin/python" -P -m benchgate.github.outbox
        "$RUNNER_TEMP/benchgate-report/verdict.json"
