// D = alpha A B + beta C on the CPU, as a benchmark client: it times its own kernel, checks the
// answer, and writes a result file in the form that rrperf reads.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <vector>

namespace {

constexpr int bad_usage = 2, not_supported = 3;
constexpr long tile_m = 32, tile_n = 256;

struct Option {
  const char* name;
  const char* value;
};

Option options[] = {
    {"M", "256"},
    {"N", "256"},
    {"K", "256"},
    {"alpha", "2"},
    {"beta", "0.5"},
    {"type_A", "float"},
    {"trans_B", "N"},
    {"mac_k", "64"},
    {"numOuter", "5"},
    {"yaml", "/dev/stdout"},
};

[[noreturn]] void quit(int code, const char* problem, const char* what) {
  fprintf(stderr, "gemm: %s: %s\n", problem, what);
  exit(code);
}

const char*& option(const char* name) {
  for (Option& each : options)
    if (strcmp(each.name, name) == 0) return each.value;
  quit(bad_usage, "unknown option", name);
}

long count(const char* name) {
  char* end;
  long value = strtol(option(name), &end, 10);
  if (*end || value < 1 || value > 16384) quit(bad_usage, "not from 1 to 16384", name);
  return value;
}

float real(const char* name) {
  char* end;
  float value = strtof(option(name), &end);
  if (*end || end == option(name)) quit(bad_usage, "not a number", name);
  return value;
}

using Matrix = std::vector<float>;

Matrix random_matrix(long size) {
  Matrix matrix(size);
  for (float& value : matrix) value = 2 * drand48() - 1;
  return matrix;
}

long least(long a, long b) { return a < b ? a : b; }

struct Gemm {
  long m = count("M"), n = count("N"), k = count("K"), tile_k = count("mac_k");
  float alpha = real("alpha"), beta = real("beta");
  bool transposed = strcmp(option("trans_B"), "T") == 0;
  Matrix a = random_matrix(m * k), b = random_matrix(k * n), c = random_matrix(m * n);
  Matrix d = Matrix(m * n);

  float b_at(long p, long j) const { return transposed ? b[j * k + p] : b[p * n + j]; }

  void multiply() {
    for (long i = 0; i < m * n; i++) d[i] = beta * c[i];
    for (long i0 = 0; i0 < m; i0 += tile_m)
      for (long p0 = 0; p0 < k; p0 += tile_k)
        for (long j0 = 0; j0 < n; j0 += tile_n)
          for (long i = i0; i < least(i0 + tile_m, m); i++)
            for (long p = p0; p < least(p0 + tile_k, k); p++) {
              float scaled = alpha * a[i * k + p];
              for (long j = j0; j < least(j0 + tile_n, n); j++) d[i * n + j] += scaled * b_at(p, j);
            }
  }

  // The relative error, against the definition in double precision.
  double error() const {
    double difference = 0, size = 0;
    for (long i = 0; i < m; i++)
      for (long j = 0; j < n; j++) {
        double sum = 0;
        for (long p = 0; p < k; p++) sum += double(a[i * k + p]) * b_at(p, j);
        double expected = alpha * sum + beta * c[i * n + j];
        difference += pow(d[i * n + j] - expected, 2);
        size += pow(expected, 2);
      }
    return sqrt(size ? difference / size : difference);
  }
};

long long nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    char* equals = strchr(argv[i], '=');
    if (!equals || strncmp(argv[i], "--", 2)) quit(bad_usage, "expected --name=value", argv[i]);
    *equals = '\0';
    option(argv[i] + 2) = equals + 1;
  }
  if (strcmp(option("type_A"), "float")) quit(not_supported, "no kernel for", option("type_A"));

  Gemm gemm;
  if (!gemm.transposed && strcmp(option("trans_B"), "N")) quit(bad_usage, "not N or T", "trans_B");
  gemm.multiply();  // Warms the caches.
  std::vector<long long> times(count("numOuter"));
  for (long long& time : times) {
    long long start = nanoseconds();
    gemm.multiply();
    time = nanoseconds() - start;
  }
  double error = gemm.error();

  FILE* file = fopen(option("yaml"), "w");
  if (!file) quit(bad_usage, "cannot write", option("yaml"));
  fprintf(file, "---\nresultType: GEMM\nproblem:\n");
  fprintf(file, "  M: %ld\n  N: %ld\n  K: %ld\n", gemm.m, gemm.n, gemm.k);
  fprintf(file, "  alpha: %g\n  beta: %g\n  types:\n", gemm.alpha, gemm.beta);
  for (char matrix : {'A', 'B', 'C', 'D'}) fprintf(file, "    type_%c: float\n", matrix);
  fprintf(file, "    trans_A: N\n    trans_B: %s\n", option("trans_B"));
  fprintf(file, "solution:\n  mac_m: %ld\n  mac_n: %ld\n", tile_m, tile_n);
  fprintf(file, "  mac_k: %ld\nbenchmark:\n  kernelExecute:\n", gemm.tile_k);
  for (long long time : times) fprintf(file, "  - %lld\n", time);
  fprintf(file, "  checked: true\n  correct: %s\n", error < 1e-4 ? "true" : "false");
  fprintf(file, "  rnorm: %.6e\n", error);
  return fclose(file) != 0;
}
