# Every key of a deployment's settings, none with its default.
repository: measured
branch: stable
suite: suite.yaml
store: results
labels: [cuda, h100]
cron: "30 4 * * 1"
timezone: Europe/Paris
strict: true
queue_timeout: 60
shard_timeout: 120
