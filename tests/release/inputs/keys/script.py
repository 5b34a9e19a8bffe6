import sys

from benchmark_base import BenchmarkBase


class Counted(BenchmarkBase):
    def name(self):
        return "_".join([self._category, self._device, self._backend, self._mode])

    def description(self):
        return f"dynamic: {self._dynamic}"

    def _prepare(self):
        pass

    def _work(self):
        pass


def main():
    counted = Counted("counted", "cpu", "eager", "inference", False)
    counted.enable_instruction_count().collect_all().append_results(sys.argv[1])


if __name__ == "__main__":
    main()
