# Gates pull requests on your own agents. Copy this to .github/workflows/. It needs
# a runner that can reach the Prefect server.
name: benchmarks

# GitHub gives no secrets to a pull request from a fork or Dependabot. Read it, and start this by hand.
on:
  pull_request:
  workflow_dispatch:
    inputs:
      pr:
        description: The pull request's number
        required: true
        type: number
      head:
        description: The commit that you read
        required: true
        type: string

permissions: {}

concurrency:
  group: benchmarks-${{ inputs.pr || github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    # GitHub counts a skipped job as a success, and this job is skipped where there are no secrets.
    # So require the status benchgate/SUITE, which only a measured commit gets. The job's name is
    # an expression because a skipped job then keeps that text, and cannot pass as "gate".
    name: ${{ 'gate' }}
    if: >-
      inputs.pr || (github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]')
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # A client that is newer than the server may not work with it: use the server's version.
      - run: pip install prefect==3.9.9
      - name: Compare with the base
        shell: bash
        env:
          DO_NOT_TRACK: "1"
          PREFECT_API_URL: ${{ secrets.PREFECT_API_URL }}
          PREFECT_API_AUTH_STRING: ${{ secrets.PREFECT_API_AUTH_STRING }}
          PR: ${{ inputs.pr || github.event.pull_request.number }}
          HEAD: ${{ inputs.head || github.event.pull_request.head.sha }}
          BASE: ${{ github.event.pull_request.base.ref }}
        run: |
          parameters=$(jq -n '{pr: (env.PR | tonumber), head: env.HEAD, base: env.BASE}')
          code=0
          prefect deployment run bench/pr --params "$parameters" --watch | tee "$RUNNER_TEMP/run" || code=$?
          # --watch ends with the state alone. Its message names the cases.
          run=$(grep -oP -m 1 'UUID: \K\S+' "$RUNNER_TEMP/run")
          prefect flow-run inspect "$run" --output json | jq -r '.state.message' | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
          exit "$code"
