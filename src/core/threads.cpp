#include "tilework/core/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <exception>

namespace tilework::detail {
namespace {

// A forked process has none of its parent's threads, and GCC's OpenMP would wait for them forever.
bool has_lost_team = false;

}  // namespace

void run_on_team(int threads, std::int64_t count, void (*call)(const void*, std::int64_t, int),
                 const void* task) {
  if (count <= 1 || threads == 1 || has_lost_team) {
    for (std::int64_t index = 0; index < count; ++index) call(task, index, 0);
    return;
  }
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { has_lost_team = true; });
  std::exception_ptr failure;
  // Always the whole team: OpenMP ends and restarts its threads when the team's size changes.
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::int64_t index = 0; index < count; ++index) {
    try {
      call(task, index, omp_get_thread_num());
    } catch (...) {
#pragma omp critical(tilework_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tilework::detail
