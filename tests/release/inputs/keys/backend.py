from .common import DEFAULT_METRICS, TraceAnalysis, TraceAnalysisMetrics


class Own(TraceAnalysis):
    name = "own"

    def load(self, path):
        self.output = TraceAnalysisMetrics(latency={}, peak_mem={}, extra_metrics={})

    def select_kernels(self):
        return sorted(DEFAULT_METRICS)
