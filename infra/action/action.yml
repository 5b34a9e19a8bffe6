name: benchgate
description: Says whether a pull request made anything slower, and names the line.

inputs:
  suite:
    description: A .py or YAML file, or KIND:PATH, as in pytest:benchmarks.
    required: true
  args:
    description: More options of `benchgate pr`, quoted as in a shell.
    default: ""
  artifact:
    description: The name of the artifact that holds the report. Each job of a matrix needs its own.
    default: benchgate
  token:
    description: Comments and sets the status. It is not in the benchmarks' environment.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: That of `benchgate pr`.
    value: ${{ steps.compare.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Install benchgate beside the project
      shell: bash
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH/../.."

    - name: Compare the pull request with its base
      id: compare
      shell: bash
      env:
        SUITE: ${{ inputs.suite }}
        ARGS: ${{ inputs.args }}
        NUMBER: ${{ github.event.pull_request.number }}
        BRANCH: ${{ github.event.pull_request.base.ref }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        REPORT: ${{ runner.temp }}/${{ inputs.artifact }}
      run: bash "$GITHUB_ACTION_PATH/compare.sh"

    - name: Keep the report
      id: upload
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/${{ inputs.artifact }}
        if-no-files-found: ignore
        overwrite: true

    # The token of a fork or of Dependabot cannot write. The action in comment/ posts for those.
    - name: Comment, and set the status
      if: steps.compare.outputs.verdict && github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        BENCHGATE_PAGE_URL: ${{ steps.upload.outputs.artifact-url }}
        VERDICT: ${{ steps.compare.outputs.verdict }}
      run: python -P -m benchgate.github.outbox "$VERDICT"

    - name: Pass or fail
      shell: bash
      env:
        CODE: ${{ steps.compare.outputs.exit-code }}
      run: exit "$CODE"
