benchgate.flows.bench.bench: needs nothing
benchgate.flows.bench.bench(suite): position 1, positional or keyword, default 'smoke'
benchgate.flows.bench.bench(keywords): position 2, positional or keyword, default None
benchgate.flows.bench.bench(base): position 3, positional or keyword, default ''
benchgate.flows.bench.bench(head): position 4, positional or keyword, default ''
benchgate.flows.bench.bench(strict): position 5, positional or keyword, default False
benchgate.BenchmarkBase: needs nothing
benchgate.BenchmarkBase(category): position 1, positional or keyword, default ''
benchgate.BenchmarkBase(device): position 2, positional or keyword, default ''
benchgate.BenchmarkBase(backend): position 3, positional or keyword, default ''
benchgate.BenchmarkBase(mode): position 4, positional or keyword, default ''
benchgate.BenchmarkBase(dynamic): position 5, positional or keyword, default None
a subclass of benchgate.BenchmarkBase: needs _prepare, _work
benchgate.BenchmarkBase._prepare: needs nothing
benchgate.BenchmarkBase._prepare_once: needs nothing
benchgate.BenchmarkBase._work: needs nothing
benchgate.BenchmarkBase.append_results: needs path
benchgate.BenchmarkBase.append_results(path): position 1, positional or keyword, required
benchgate.BenchmarkBase.backend: needs nothing
benchgate.BenchmarkBase.category: needs nothing
benchgate.BenchmarkBase.collect_all: needs nothing
benchgate.BenchmarkBase.description: needs nothing
benchgate.BenchmarkBase.device: needs nothing
benchgate.BenchmarkBase.enable_compile_time_instruction_count: needs nothing
benchgate.BenchmarkBase.enable_instruction_count: needs nothing
benchgate.BenchmarkBase.is_dynamic: needs nothing
benchgate.BenchmarkBase.mode: needs nothing
benchgate.BenchmarkBase.name: needs nothing
benchgate.BenchmarkBase.print: needs nothing
benchgate.BenchmarkBase.with_iterations: needs value
benchgate.BenchmarkBase.with_iterations(value): position 1, positional or keyword, required
benchgate.TraceAnalysis: needs args
benchgate.TraceAnalysis(args): position 1, positional or keyword, required
a subclass of benchgate.TraceAnalysis: needs nothing
benchgate.TraceAnalysis.load: needs input_file_path
benchgate.TraceAnalysis.load(input_file_path): position 1, positional or keyword, required
benchgate.TraceAnalysis.run: needs task
benchgate.TraceAnalysis.run(task): position 1, positional or keyword, required
benchgate.benchmark: needs nothing
benchgate.benchmark(function): position 1, positional-only, default None
benchgate.benchmark(params): keyword-only, default None
benchgate.benchmark(threads): keyword-only, default 1
benchgate.benchmark(timeout): keyword-only, default None
benchgate.benchmark(threshold): keyword-only, default None
benchgate.benchmark(warmup): keyword-only, default 0
benchgate.benchmark(requires): keyword-only, default ()
benchgate.benchmark(metrics): keyword-only, default None
benchgate.benchmark(flops): keyword-only, default None
benchgate.benchmark(bytes): keyword-only, default None
benchgate.benchmark(items): keyword-only, default None
benchgate.load: needs nothing
benchgate.load(store): position 1, positional or keyword, default None
benchgate.load(run_id): keyword-only, default None
benchgate.load(name): keyword-only, default None
benchgate.load(metric): keyword-only, default None
benchgate.load(case_id): keyword-only, default None
benchgate.load(suite): keyword-only, default None
benchgate.load(mode): keyword-only, default None
benchgate.load(target): keyword-only, default None
benchgate.load(branch): keyword-only, default None
benchgate.load(commit): keyword-only, default None
benchgate.load(method): keyword-only, default None
benchgate.load(fingerprint): keyword-only, default None
benchgate.load(since): keyword-only, default None
benchgate.load(until): keyword-only, default None
benchgate.make_scribe_logger: needs name, thrift_source
benchgate.make_scribe_logger(name): position 1, positional or keyword, required
benchgate.make_scribe_logger(thrift_source): position 2, positional or keyword, required
benchgate.skip: needs reason
benchgate.skip(reason): position 1, positional or keyword, required
benchgate.analysis.find_changes: needs values
benchgate.analysis.find_changes(values): position 1, positional or keyword, required
benchgate.BenchmarkBase.results: attribute
benchgate.TraceAnalysis().iter: attribute
benchgate.TraceAnalysis().output: attribute
benchgate.TraceAnalysis().warmup: attribute
benchgate.TraceAnalysis().output.extra_metrics: attribute
benchgate.TraceAnalysis().output.latency: attribute
benchgate.TraceAnalysis().output.peak_mem: attribute
benchgate.analysis.find_changes()[].after: attribute
benchgate.analysis.find_changes()[].before: attribute
benchgate.analysis.find_changes()[].earliest: attribute
benchgate.analysis.find_changes()[].index: attribute
benchgate.analysis.find_changes()[].latest: attribute
