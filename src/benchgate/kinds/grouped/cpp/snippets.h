// The start of every library of snippets: what runs one, and the functions that ctypes calls.
#include <torch/script.h>
#include <torch/torch.h>

#include <chrono>
#include <coroutine>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace benchgate {

// Makes the compiler compute a value that nothing reads, with no instruction of its own.
template <class T>
[[gnu::always_inline]] inline void keep(const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    asm volatile("" : : "r,m"(value) : "memory");
  } else {
    asm volatile("" : : "r"(__builtin_addressof(value)) : "memory");
  }
}

// `expression, Keep{}` keeps the expression's value. With none, it is the built-in comma.
struct Keep {};
template <class T>
[[gnu::always_inline]] inline void operator,(const T& value, Keep) {
  keep(value);
}

struct Loop {
  void (*repeat)(void* statement, std::int64_t calls);
  void* statement;
};

template <class Statement>
void repeat(void* statement, std::int64_t calls) {
  for (; calls > 0; --calls) {
    (*static_cast<Statement*>(statement))();
    // So that each call reads its inputs again, and writes its outputs.
    asm volatile("" : : : "memory");
  }
}

// An exception that reached ctypes would abort the process, so each becomes this message.
static std::string failure;

static const char* describe_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    failure = error.what();
  } catch (...) {
    failure = "it threw something that is not a std::exception";
  }
  return failure.c_str();
}

// A setup is a coroutine that is never resumed. It runs once, and its variables, guards such as
// InferenceMode among them, stay alive for the statement.
struct Setup {
  struct promise_type {
    Setup get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { describe_exception(); }
  };
};

// Every exported function gives null, or what went wrong.
extern "C" const char* benchgate_run(Loop* loop, std::int64_t calls) {
  try {
    loop->repeat(loop->statement, calls);
    return nullptr;
  } catch (...) {
    return describe_exception();
  }
}

extern "C" const char* benchgate_time(Loop* loop, std::int64_t calls, double* seconds) {
  const auto start = std::chrono::steady_clock::now();
  const char* error = benchgate_run(loop, calls);
  *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return error;
}

}  // namespace benchgate
