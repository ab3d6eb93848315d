// CPU threads.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <exception>

#include "tilework/core/device.hpp"

namespace tilework::detail {

/// Calls `task(index, thread)` for each index below `count`, with `thread < device.threads()`.
/// Threads take tasks in order as they come free. If tasks throw, one exception is rethrown.
template <class Task>
void run_tasks(const Device& device, std::int64_t count, const Task& task) {
  if (count <= 1 || device.threads() == 1) {
    for (std::int64_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  std::exception_ptr failure;
  // Always the whole team: OpenMP ends and restarts its threads when the team's size changes.
#pragma omp parallel for schedule(dynamic) num_threads(device.threads())
  for (std::int64_t index = 0; index < count; ++index) {
    try {
      task(index, omp_get_thread_num());
    } catch (...) {
#pragma omp critical(tilework_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tilework::detail
