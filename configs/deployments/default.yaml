# Settings for `benchgate deploy` and `benchgate up`. Copy this file, and pass your copy to either.
suite: smoke                # a shipped suite, or a file in the repository
cron: "0 2 * * *"           # when bench/nightly runs
timezone: UTC

# repository: https://github.com/owner/name.git
# branch: main              # by default, the repository's own default
# store: s3://bucket/prefix # by default BENCHGATE_STORE, else .benchgate/store
# labels: [cuda]            # the agents for a suite that names no targets
# strict: false             # fail bench/pr on an inconclusive verdict too
# queue_timeout: 21600      # seconds that a shard may wait for a busy agent
# shard_timeout: 43200      # seconds that a shard may run
# bisect_budget: 3600       # seconds that a night may spend on finding a regression's commit
