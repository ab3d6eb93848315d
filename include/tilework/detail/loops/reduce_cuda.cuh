// reduce and reduce_axis on a GPU. Each thread reduces its terms serially, a block combines its
// threads with warp shuffles, and a second launch combines the blocks. The partition depends only
// on the range, so results are reproducible. Reading the terms bounds the speed.
#pragma once

#include "tilework/detail/loops/fold_block.cuh"
#include "tilework/detail/loops/for_each_cuda.cuh"

namespace tilework::detail::cuda {

template <class T>
struct Element {
  const T* data;
  TW_FN T operator()(std::int64_t i) const { return data[i]; }
};

template <int N, class Term, class Fold, class T = typename Fold::value_type>
__global__ void __launch_bounds__(kLoopThreads)
    reduce_kernel(const __grid_constant__ Walks<N> walks, const __grid_constant__ Term term,
                  const __grid_constant__ Fold fold, T* partial) {
  T total = fold.identity;
  walks.template walk<4>([&](const Index<N>& index) {
    total = fold.combine(total, static_cast<T>(call_at(term, index)));
  });
  fold_block<kLoopThreads>(fold, total, partial + blockIdx.x);
}

template <int N, class Term, class Fold, class T = typename Fold::value_type>
void reduce(const Device& device, const Box<N>& range, const Term& term, const Fold& fold,
            T* result) {
  constexpr std::int64_t kMinIterations = 16;
  constexpr std::int64_t kMaxBlocks = 4096;
  const std::int64_t iterations = ceil_div(range.size(), kMaxBlocks * kLoopThreads);
  // A user's term may be expensive, so a small range is spread over as many threads as possible.
  const std::int64_t min_iterations = std::is_same_v<Term, Element<T>> ? kMinIterations : 1;
  const Walks<N> walks(range, clamp<std::int64_t>(iterations, min_iterations, 1 << 30));
  const Blocks blocks{walks.blocks(), kLoopThreads, fold_bytes<T>(kLoopThreads)};
  auto partial = Array<T, 1>::uninitialized(device, {blocks.count == 1 ? 0 : blocks.count});
  launch(device, reduce_kernel<N, Term, Fold>, blocks, walks, term, fold,
         partial.empty() ? result : partial.data());
  if (partial.empty()) return;
  cuda::reduce(device, as_box(partial.size()), Element<T>{partial.data()}, fold, result);
}

template <class T>
struct Partials {
  View<const T, 2> values;
  TW_FN T operator()(std::int64_t share, std::int64_t line) const { return values(share, line); }
};

/// The block layout of reduce_axis. `across` threads, a power of two, lie along axis 1 and the rest
/// along axis 0. A block reduces one chunk of `share` indices along the axis for each result that
/// it covers, and there are `shares` such chunks.
struct AxisBlocks {
  Box<2> range;
  int axis;
  int across;
  std::int64_t share;
  std::int64_t shares;

  TW_FN int threads_along(int which) const { return which == 1 ? across : kLoopThreads / across; }
};

template <class Term, class Fold, class T = typename Fold::value_type>
__global__ void __launch_bounds__(kLoopThreads)
    reduce_axis_kernel(const __grid_constant__ AxisBlocks plan, const __grid_constant__ Term term,
                       const __grid_constant__ Fold fold, View<T, 2> results) {
  const bool rows = plan.axis == 1;
  const int folding = plan.threads_along(plan.axis);
  const int x = static_cast<int>(threadIdx.x) & (plan.across - 1);
  const int y = static_cast<int>(threadIdx.x) / plan.across;
  const int offset = rows ? x : y;
  const unsigned groups = gridDim.x / static_cast<unsigned>(plan.shares);
  const std::int64_t share = blockIdx.x / groups;
  const std::int64_t kept =
      std::int64_t{blockIdx.x % groups} * (kLoopThreads / folding) + (rows ? y : x);
  const bool exists = kept < results.shape(1);

  T total = fold.identity;
  if (exists) {
    const std::int64_t line = plan.range.begin[1 - plan.axis] + kept;
    const std::int64_t first = plan.range.begin[plan.axis] + share * plan.share;
    const std::int64_t end = min(first + plan.share, plan.range.end[plan.axis]);
    const std::int64_t iterations =
        max<std::int64_t>(end - first - offset + folding - 1, 0) >> (__ffs(folding) - 1);
    Index<2> index = rows ? Index<2>(line, first + offset) : Index<2>(first + offset, line);
#pragma unroll 8
    for (std::int64_t k = 0; k < iterations; ++k) {
      total = fold.combine(total, static_cast<T>(call_at(term, index)));
      index = {index[0] + (rows ? 0 : folding), index[1] + (rows ? folding : 0)};
    }
  }
  if (rows && folding <= kWarp) {
    total = fold_lanes(fold, total, folding);
  } else {
    T* totals = reinterpret_cast<T*>(shared_memory()) + threadIdx.x;
    for (int apart = folding / 2; apart > 0; apart /= 2) {
      if (offset >= apart && offset < 2 * apart) *totals = total;
      __syncthreads();
      if (offset < apart) total = fold.combine(total, totals[apart * (rows ? 1 : plan.across)]);
    }
  }
  if (exists && offset == 0) results(share, kept) = total;
}

template <class Term, class Fold, class T = typename Fold::value_type>
void reduce_axis(const Device& device, const Box<2>& range, int axis, const Term& term,
                 const Fold& fold, const View<T, 1>& results) {
  constexpr std::int64_t kEnoughBlocks = 4096;
  constexpr std::int64_t kMinIterations = 16;
  const Index<2> shape = range.shape();
  // Along a row, more threads than a warp pay off only if each still has several terms.
  const std::int64_t wanted =
      axis == 0 ? min<std::int64_t>(shape[1], shape[0] < 256 ? kLoopThreads : 2 * kWarp)
                : max(shape[1] / 64, min<std::int64_t>(shape[1] / 16, 8));
  AxisBlocks plan{range, axis, 1, 0, 0};
  while (plan.across < min<std::int64_t>(wanted, kLoopThreads)) plan.across *= 2;
  const std::int64_t groups = ceil_div(results.size(), plan.threads_along(1 - axis));
  const std::int64_t shares = ceil_div(kEnoughBlocks, groups);
  constexpr bool kSecondPass = std::is_same_v<Term, Partials<T>>;
  plan.share = round_up(kSecondPass ? shape[axis] : ceil_div(shape[axis], shares),
                        kMinIterations * plan.threads_along(axis));
  plan.shares = ceil_div(shape[axis], plan.share);

  auto partial =
      Array<T, 2>::uninitialized(device, {plan.shares == 1 ? 0 : plan.shares, results.size()});
  const View<T, 2> direct(device, results.data(), {1, results.size()}, {0, results.stride(0)});
  const Blocks blocks{groups * plan.shares, kLoopThreads, kLoopThreads * int{sizeof(T)}};
  launch(device, reduce_axis_kernel<Term, Fold>, blocks, plan, term, fold,
         partial.empty() ? direct : partial.view());
  if (partial.empty()) return;
  cuda::reduce_axis(device, as_box(partial.shape()), 0, Partials<T>{partial}, fold, results);
}

}  // namespace tilework::detail::cuda
