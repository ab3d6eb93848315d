// CPU threads. Nothing here is public.
#pragma once

#include <cstdint>

#include "tilework/core/device.hpp"

namespace tilework::detail {

/// The compiled half of run_tasks, so that a user's file needs no OpenMP flag.
void run_on_team(int threads, std::int64_t count, void (*call)(const void*, std::int64_t, int),
                 const void* task);

/// Calls `task(index, thread)` for each index below `count`, with `thread < device.threads()`.
/// Threads take tasks in order as they come free. If tasks throw, one exception is rethrown.
template <class Task>
void run_tasks(const Device& device, std::int64_t count, const Task& task) {
  const auto call = [](const void* erased, std::int64_t index, int thread) {
    (*static_cast<const Task*>(erased))(index, thread);
  };
  run_on_team(device.threads(), count, call, &task);
}

}  // namespace tilework::detail
