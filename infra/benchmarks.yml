# Copy this to .github/workflows/. It needs a runner that can reach the Prefect server.
name: benchmarks

# GitHub gives no secrets to a pull request from a fork. After reading one, start this by hand.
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
    if: inputs.pr || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "prefect>=3.9,<4"
      - name: Compare with the base
        env:
          DO_NOT_TRACK: "1"
          PREFECT_API_URL: ${{ secrets.PREFECT_API_URL }}
          PREFECT_API_AUTH_STRING: ${{ secrets.PREFECT_API_AUTH_STRING }}
          PR: ${{ inputs.pr || github.event.pull_request.number }}
          HEAD: ${{ inputs.head || github.event.pull_request.head.sha }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          parameters=$(jq -n '{pr: (env.PR | tonumber), head: env.HEAD, base: env.BASE}')
          prefect deployment run bench/pr --params "$parameters" --watch
