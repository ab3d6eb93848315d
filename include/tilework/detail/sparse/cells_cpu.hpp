// CPU scheduling for sparse grids: each task is a range of consecutive blocks.
#pragma once

#include "tilework/core/array.hpp"
#include "tilework/detail/core/threads.hpp"
#include "tilework/detail/loops/vector_loop.hpp"
#include "tilework/detail/sparse/layout.hpp"

namespace tilework::detail::sparse::host {

/// Calls `run(first, end)` on ranges of blocks in parallel, and folds the results. The ranges do
/// not depend on the number of threads, so the result is reproducible.
template <class Work, class Run>
void run_and_fold(const Device& device, std::int64_t blocks, const Work& work, const Run& run,
                  typename Work::Total* total) {
  const auto blocks_per_task = clamp<std::int64_t>(blocks >> 7, 16, 512);
  const std::int64_t tasks = ceil_div(blocks, blocks_per_task);
  auto partial = Array<typename Work::Total, 1>::uninitialized(device, {tasks});
  run_tasks(device, tasks, [&](std::int64_t task, int /*thread*/) {
    cpu::vectorised([&] {
      partial(task) = run(task * blocks_per_task, min((task + 1) * blocks_per_task, blocks));
    });
  });
  if constexpr (Work::kReduces) *total = cpu::fold_all(work.fold, partial.data(), tasks);
}

}  // namespace tilework::detail::sparse::host
