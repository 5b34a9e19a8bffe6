store from settings.yaml: ./results
repository from settings.yaml: ./measured
branch from settings.yaml: stable
suite from settings.yaml: suite.yaml
labels from settings.yaml:
- cuda
- h100
strict from settings.yaml: true
cron from settings.yaml: 30 4 * * 1
timezone from settings.yaml: Europe/Paris
queue_timeout from settings.yaml: 60.0
shard_timeout from settings.yaml: 120.0
store from empty.yaml: ./.benchgate/store
repository from empty.yaml: ''
branch from empty.yaml: ''
suite from empty.yaml: smoke
labels from empty.yaml: []
strict from empty.yaml: false
cron from empty.yaml: 0 2 * * *
timezone from empty.yaml: UTC
queue_timeout from empty.yaml: 21600
shard_timeout from empty.yaml: 43200
bench/adhoc: benchgate.flows.deployments.adhoc in the pool benchgate-control
bench/adhoc(suite): default "smoke"
shard/agent: benchgate.flows.shard.agent_shard in the pool benchgate-agents
bench/nightly: benchgate.flows.deployments.nightly in the pool benchgate-control
bench/pr: benchgate.flows.deployments.pull_request in the pool benchgate-control
bench/pr(suite): default "smoke"
