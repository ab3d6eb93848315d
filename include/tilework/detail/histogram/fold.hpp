// Folds a source's (bin, value) pairs into bins on the CPU or a GPU, one segment at a time.
#pragma once

#include "tilework/detail/histogram/digit_sum.hpp"
#include "tilework/detail/histogram/fold_cpu.hpp"
#include "tilework/detail/loops/dispatch.hpp"

#ifdef __CUDACC__
#include "tilework/detail/histogram/fold_cuda.cuh"
#endif

namespace tilework::detail::binning {

/// Splits `whole` into segments of at most `indices` indices and `bins` bins, and calls `visit` on
/// each. Segments that share bins are visited in the order of their indices.
template <class Total, class Visit>
void split_segment(const Segment<Total>& whole, std::int64_t indices, std::int64_t bins,
                   const Visit& visit) {
  for (std::int64_t bin = 0; bin < whole.bins.size(); bin += bins) {
    const auto part = whole.bins.subview({{bin}, {min(bin + bins, whole.bins.size())}});
    for (std::int64_t index = whole.begin; index < whole.end; index += indices) {
      visit(Segment<Total>{index, min(index + indices, whole.end), whole.first_bin + bin, part});
    }
  }
}

/// Rounds each DigitSum and adds it to its bin.
template <class T>
struct AddDigitSums {
  View<const DigitSum<T>, 1> sums;
  View<T, 1> bins;
  TW_FN void operator()(std::int64_t bin) const {
    bins(bin) = static_cast<T>(bins(bin) + sums(bin).rounded());
  }
};

inline namespace TW_DETAIL_MODE {

/// Makes a plan for up to a given number of indices and bins, and executes it.
template <class Backend, class Source, class Tally>
class PlannedFold {
  using Total = typename Tally::Total;

 public:
  PlannedFold(const Device& device, const Tally& tally, std::int64_t indices, std::int64_t bins)
      : device_(device),
        tally_(tally),
        plan_(make_plan(device, Backend::template workload<Source, Tally>(indices, bins))) {}

  const Plan& plan() const { return plan_; }
  std::int64_t scratch_bytes() const { return plan_.scratch.end; }

  void run(const Source& source, const Segment<Total>& whole, const Scratch& scratch) const {
    split_segment(whole, plan_.segment_indices, plan_.slice_bins, [&](const Segment<Total>& part) {
      Backend::run(device_, source, tally_, part, plan_, scratch);
    });
  }

 private:
  Device device_;
  Tally tally_;
  Plan plan_;
};

/// The PlannedFold for deterministic_sum. It accumulates DigitSums in scratch, and rounds them into
/// the bins before they can overflow. When it does so depends only on the number of indices.
template <class Backend, class Source, class T>
class PlannedDigitSum {
  using Sum = DigitSum<T>;
  static constexpr std::int64_t kMaxIndices = kMaxDigitTerms / Source::kPerIndex;
  static constexpr std::int64_t kMaxBins = (256 << 20) / sizeof(Sum);

 public:
  PlannedDigitSum(const Device& device, std::int64_t indices, std::int64_t bins)
      : device_(device),
        bins_(min(bins, kMaxBins)),
        digits_(device, {}, min(indices, kMaxIndices), bins_) {}

  std::int64_t scratch_bytes() const { return digits_.scratch_bytes() + bins_ * sizeof(Sum); }

  void run(const Source& source, const Segment<T>& whole, const Scratch& scratch) const {
    split_segment(whole, kMaxIndices, kMaxBins, [&](const Segment<T>& part) {
      const View<Sum, 1> sums(device_, scratch.at<Sum>(digits_.scratch_bytes()), part.bins.shape());
      detail::fill(sums, Sum{});
      digits_.run(source, {part.begin, part.end, part.first_bin, sums}, scratch);
      run_for_each(device_, as_box(sums.size()), AddDigitSums<T>{sums, part.bins});
    });
  }

 private:
  Device device_;
  std::int64_t bins_;
  PlannedFold<Backend, Source, AddingDigits<typename Source::Input, T>> digits_;
};

/// Calls `use(planned)` with the planned fold that suits the device and the reduction. Does nothing
/// if there are no indices or no bins.
template <class Source, class Fold, class Use>
void with_planned_fold(const Device& device, const Source& source, const Fold& fold,
                       std::int64_t bins, const Use& use) {
  using T = typename Fold::value_type;
  const auto on = [&]<class Backend>(Backend) {
    if constexpr (std::is_same_v<Fold, DeterministicSum<T>>) {
      use(PlannedDigitSum<Backend, Source, T>(device, source.size(), bins));
    } else {
      const auto tally = tally_for<typename Source::Input, std::is_same_v<Backend, OnCpu>>(fold);
      use(PlannedFold<Backend, Source, std::remove_const_t<decltype(tally)>>(device, tally,
                                                                             source.size(), bins));
    }
  };
  if (source.size() == 0 || bins == 0) return;
#ifdef __CUDACC__
  if (device.is_cuda()) return on(OnGpu{});
#endif
  on(OnCpu{});
}

template <class Source, class Fold>
void fold_pairs(const Device& device, const Source& source, const Fold& fold,
                const View<typename Fold::value_type, 1>& bins,
                const View<std::byte, 1>& scratch = {}) {
  with_planned_fold(device, source, fold, bins.size(), [&](const auto& planned) {
    planned.run(source, {0, source.size(), 0, bins},
                Scratch(device, planned.scratch_bytes(), scratch));
  });
}

}  // namespace TW_DETAIL_MODE
}  // namespace tilework::detail::binning
