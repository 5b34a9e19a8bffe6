benchgate.flows.bench.bench: the flow bench, needs nothing
benchgate.flows.bench.bench(suite): string, default "smoke"
benchgate.flows.bench.bench(keywords): array or null, default null
benchgate.flows.bench.bench(base): string, default ""
benchgate.flows.bench.bench(head): string, default ""
benchgate.flows.bench.bench(strict): boolean, default false
benchgate.flows.deployments.nightly: the flow bench, needs nothing
benchgate.flows.deployments.pull_request: the flow bench, needs nothing
benchgate.flows.deployments.pull_request(pr): integer, default 0
benchgate.flows.deployments.pull_request(head): string, default ""
benchgate.flows.deployments.pull_request(base): string, default ""
benchgate.flows.deployments.pull_request(suite): string, default ""
benchgate.flows.deployments.pull_request(filter): string, default ""
benchgate.flows.deployments.adhoc: the flow bench, needs nothing
benchgate.flows.deployments.adhoc(suite): string, default ""
benchgate.flows.deployments.adhoc(ref): string, default ""
benchgate.flows.deployments.adhoc(filter): string, default ""
benchgate.flows.deployments.adhoc(labels): string, default ""
benchgate.flows.shard.agent_shard: the flow shard, needs run_id, target, index, number
benchgate.flows.shard.agent_shard(run_id): string, required
benchgate.flows.shard.agent_shard(target): string, required
benchgate.flows.shard.agent_shard(index): integer, required
benchgate.flows.shard.agent_shard(number): integer, required
