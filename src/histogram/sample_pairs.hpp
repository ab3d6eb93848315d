// The source of (bin, value) pairs behind every call of the NumPy-style API.
#pragma once

#include "histogram/axis.hpp"
#include "histogram/sample_chunks.hpp"
#include "tilework/detail/histogram/plan.hpp"

namespace tilework::detail::binning {

/// The bins of all axes, and the transformation applied to floating-point values before they are
/// accumulated.
struct Binning {
  Axis axes[kMaxAxes];
  int rank;
  std::int64_t size;  // Total number of bins, over all axes and rows.

  bool negates = false;

  /// If this is not null, each value is replaced by its squared distance from `centres[bin]`.
  const double* centres = nullptr;
};

template <class In>
class SamplePairs {
 public:
  using Input = In;
  static constexpr int kPerIndex = 1;

  SamplePairs(const SampleChunk& chunk, const Binning& binning)
      : chunk_(chunk),
        binning_(binning),
        is_plain_(binning_.rank == 1 && chunk_.mask.data == nullptr && chunk_.row_length == 0 &&
                  !binning_.negates && binning_.centres == nullptr),
        has_fast_path_(is_plain_ && binning_.axes[0].kind != Axis::Kind::edges &&
                       chunk_.coordinates[0].fits_words()) {}

  std::int64_t size() const { return chunk_.size; }

  void read(std::int64_t first, int count, Slice slice, std::uint32_t* bins, Input* values) const {
    cpu::vectorised([&] { fill(Run<kCpuBatch>{first, count}, slice, bins, values); });
  }

#ifdef __CUDACC__
  template <int M, class Consume>
  __device__ void read(std::int64_t first, std::int64_t end, Slice slice,
                       const Consume& consume) const {
    Batch<Input, M> batch;
    if (has_fast_path_ && first + (M - 1) * kLaneStep < end) {
      fill_fast_path(first, slice, batch);
    } else {
      fill_in_runs(first, end, slice, batch);
    }
    consume(batch);
  }
#endif

 private:
#ifdef __CUDACC__
  /// The fast path for the most common calls. It omits the features that they do not use, so that
  /// memory bandwidth bounds it.
  template <int M>
  __device__ void fill_fast_path(std::int64_t first, Slice slice, Batch<Input, M>& batch) const {
    const Run<M> run{first, M};
    const Axis& axis = binning_.axes[0];
    int words[M];
    chunk_.coordinates[0].load_words(run, words);
    if constexpr (!std::is_same_v<Input, Nothing>) chunk_.values.load(run, &batch.values[0]);
    const auto set_bin = [&](int k, bool is_inside, int bin) {
      const std::uint32_t offset = bin - static_cast<std::uint32_t>(slice.first);
      batch.bins[k] = is_inside && offset < slice.size ? offset : kDropped;
    };
    const auto locate = [&](int k, double x) { set_bin(k, axis.spans(x), axis.uniform_bin_of(x)); };
    if (axis.kind == Axis::Kind::keys) {
      run.each([&](int k) { set_bin(k, true, words[k]); });
    } else if (chunk_.coordinates[0].type == NumberType::float32) {
      run.each([&](int k) { locate(k, __int_as_float(words[k])); });
    } else {
      run.each([&](int k) { locate(k, words[k]); });
    }
  }

  /// The general path. Registers hold few doubles, so it loads short runs and prefetches the
  /// block's next run into the cache.
  template <int M>
  __device__ void fill_in_runs(std::int64_t first, std::int64_t end, Slice slice,
                               Batch<Input, M>& batch) const {
    constexpr int kRun = 8;
    static_assert(M == kRun || M == 2 * kRun);
#pragma unroll 1
    for (int done = 0; done < M; done += kRun, first += kRun * kLaneStep) {
      each<M - kRun>([&]<int K>() {
        batch.bins[K + kRun] = batch.bins[K];
        batch.values[K + kRun] = batch.values[K];
      });
      const std::int64_t later = first + threadIdx.x % kLaneStep * (kRun - 1) + kCountThreads * M;
      if (later < chunk_.size) prefetch(later);
      fill(Run<kRun>::between(first, end), slice, batch.bins, &batch.values[0]);
    }
  }

  __device__ void prefetch(std::int64_t position) const {
    for (int axis = 0; axis < binning_.rank; ++axis) chunk_.coordinates[axis].prefetch(position);
    if constexpr (!std::is_same_v<Input, Nothing>) chunk_.values.prefetch(position);
    if (chunk_.mask.data != nullptr) chunk_.mask.prefetch(position);
  }
#endif

  template <int M>
  TW_FN void fill(const Run<M> run, Slice slice, std::uint32_t* bins, Input* values) const {
#ifndef __CUDA_ARCH__
    // NumPy's usual keys need no more than one pass.
    if (const Column& column = chunk_.coordinates[0];
        is_plain_ && binning_.axes[0].kind == Axis::Kind::keys &&
        column.type == NumberType::int64 && column.stride == 1) {
      const auto* keys = static_cast<const std::int64_t*>(column.data) + run.first;
      run.each([&](int k) { bins[k] = slice.locate(keys[k]); });
      if constexpr (!std::is_same_v<Input, Nothing>) chunk_.values.load(run, values);
      return;
    }
#endif
    start(run, bins);
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int axis = 0; axis < binning_.rank; ++axis) {
      append_axis(run, chunk_.coordinates[axis], binning_.axes[axis], bins);
    }
    if constexpr (!std::is_same_v<Input, Nothing>) chunk_.values.load(run, values);
    if constexpr (std::is_same_v<Input, double>) {
      if (binning_.negates) run.each([&](int k) { values[k] = -values[k]; });
      if (binning_.centres != nullptr) {
        run.each([&](int k) {
          const double distance = bins[k] == kDropped ? 0 : values[k] - binning_.centres[bins[k]];
          values[k] = rounded_product(distance, distance);
        });
      }
    }
    if (slice.size == binning_.size) return;
    // There are fewer than 2^31 bins, so kDropped falls outside every slice.
    const auto first = static_cast<std::uint32_t>(slice.first);
    run.each([&](int k) { bins[k] = bins[k] - first < slice.size ? bins[k] - first : kDropped; });
  }

  /// Initialises each sample's bin to its row number, or to 0 without rows. Samples that are masked
  /// or past the end get kDropped.
  template <int M>
  TW_FN void start(const Run<M> run, std::uint32_t* bins) const {
    run.each([&](int k) { bins[k] = run.has(k) ? 0 : kDropped; });
    if (const std::int64_t length = chunk_.row_length; length != 0) {
      const auto row = static_cast<std::uint32_t>((chunk_.position + run.first) / length);
      const std::int64_t rest_of_row = length - (chunk_.position + run.first) % length;
      if (rest_of_row >= M * Run<M>::kStep) {
        run.each([&](int k) { bins[k] |= row; });
      } else {
        // To keep the arithmetic in 32 bits, a long row is treated as just long enough to cover the
        // run.
        const auto width = static_cast<std::uint32_t>(min<std::int64_t>(length, M * Run<M>::kStep));
        const std::uint32_t passed = width - static_cast<std::uint32_t>(rest_of_row);
        run.each([&](int k) { bins[k] |= row + (passed + k * Run<M>::kStep) / width; });
      }
    }
    if (chunk_.mask.data != nullptr) {
      std::uint32_t kept[M];
      chunk_.mask.template load_as<std::uint8_t>(run, kept);
      run.each([&](int k) { bins[k] = kept[k] != 0 ? bins[k] : kDropped; });
    }
  }

  /// Appends one axis to each sample's flat bin index, in C order.
  template <int M>
  TW_FN static void append_axis(const Run<M> run, const Column& column, const Axis& axis,
                                std::uint32_t* bins) {
    const int count = axis.count;
    const auto enter = [&](int k, bool is_inside, int bin) {
      // This uses a bit mask, because GCC would compile a conditional into a branch around the
      // arithmetic and would not vectorise the loop.
      const bool is_kept = is_inside & (bins[k] != kDropped);
      bins[k] = (bins[k] * count + bin) | (static_cast<std::uint32_t>(is_kept) - 1);
    };
    if (axis.kind == Axis::Kind::keys || axis.kind == Axis::Kind::integers) {
      std::uint64_t keys[M];
      column.load(run, keys);
      if (axis.kind == Axis::Kind::integers) {
        const IntegerEdges edges = axis.integers;
        int found[M];
        run.each([&](int k) { keys[k] ^= edges.flip; });
        search(run, edges.firsts, edges.reached, keys, found);
        return run.each([&](int k) { enter(k, edges.spans(keys[k]), found[k]); });
      }
      run.each([&](int k) {
        enter(k, keys[k] < static_cast<std::uint64_t>(count), static_cast<int>(keys[k]));
      });
      return;
    }
    double x[M];
    column.load(run, x);

    if (axis.kind == Axis::Kind::uniform) {
      const auto locate = [&](Rounding rounding) {
        Axis local_axis = axis;
        local_axis.spacing.rounding = rounding;
        run.each([&](int k) { enter(k, local_axis.spans(x[k]), local_axis.uniform_bin_of(x[k])); });
      };
      // The CPU gets a separate branch-free loop for each rounding mode.
      const Rounding rounding = axis.spacing.rounding;
      if (Run<M>::kStep != 1) return locate(rounding);
      if (rounding == Rounding::never) return locate(Rounding::never);
      if (rounding == Rounding::at_the_end) return locate(Rounding::at_the_end);
      return locate(Rounding::at_each_step);
    }
    int found[M];
    search(run, axis.edges, count, x, found);
    run.each([&](int k) { enter(k, axis.spans(x[k]), found[k]); });
  }

  /// Finds the last of `count` edges that is not above each sample. The binary searches are
  /// branch-free and advance in lockstep.
  template <int M, class T>
  TW_FN static void search(const Run<M> run, const T* edges, int count, const T* x, int* found) {
    run.each([&](int k) { found[k] = 0; });
    for (int span = count; span > 1; span -= span / 2) {
      run.each(
          [&, half = span / 2](int k) { found[k] += edges[found[k] + half] <= x[k] ? half : 0; });
    }
  }

  SampleChunk chunk_;
  Binning binning_;
  bool is_plain_;
  bool has_fast_path_;
};

}  // namespace tilework::detail::binning
