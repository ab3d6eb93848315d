// The general histogram: any function of an index, any operator, any type of value.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tilework/detail/histogram/fold.hpp"
#include "tilework/histogram/binned.hpp"
#include "tilework/loops.hpp"

namespace tilework {
namespace detail::binning {

inline constexpr int kMaxValueBytes = 1024;
inline constexpr int kMaxPairsPerIndex = 1024;

inline void require_bins(std::int64_t bins) {
  require(bins >= 0, "bins is ", bins, "; expected no negative number");
}

/// Checks the types of a call. It returns false only after a static_assert has failed, so that the
/// caller can skip the instantiations whose errors would bury that message.
template <int N, class Function, class Fold>
constexpr bool is_well_formed() {
  static_assert(TakesIndex<Function, N>,
                "the function must be const, and take an integer for each axis or an Index");
  if constexpr (TakesIndex<Function, N>) {
    using T = typename Fold::value_type;
    using Pairs = PairsIn<decltype(call_at(std::declval<const Function&>(), Index<N>{}))>;
    constexpr bool kReturnsPairs = Pairs::kCount >= 1 && Pairs::kCount <= kMaxPairsPerIndex;
    static_assert(
        kReturnsPairs,
        "the function must return a bin, a Binned, or a std::array of 1 to 1024 of either");
    if constexpr (kReturnsPairs) {
      using Input = typename Pairs::Input;
      constexpr bool kIsBare = std::is_same_v<Input, Nothing>;
      constexpr bool kCanCount = kIsSumOfNumbers<Fold> && std::is_integral_v<T>;
      constexpr bool kConverts =
          std::is_trivially_copyable_v<Input> && (std::is_convertible_v<Input, T> || kIsBare);
      constexpr bool kFits = sizeof(T) <= kMaxValueBytes && sizeof(Input) <= kMaxValueBytes;
      static_assert(!kIsBare || kCanCount,
                    "bins without values are counted: use sum of an integer");
      static_assert(kConverts,
                    "a Binned's value must be trivially copyable, and convert to the "
                    "reduction's type");
      static_assert(kFits, "a value may have up to 1024 bytes");
      return (!kIsBare || kCanCount) && kConverts && kFits;
    }
  }
  return false;
}

inline namespace TW_DETAIL_MODE {

/// Runs the checks that every overload shares, and then calls `use(source)`.
template <class Fold, int N, class Function, class Use>
void with_pairs(const Device& device, const Box<N>& range, const Function& function,
                const Use& use) {
  require_runnable<Function>("reduce_by_bin", device);
  if constexpr (is_well_formed<N, Function, Fold>()) use(FunctionPairs(range, function));
}

}  // namespace TW_DETAIL_MODE
}  // namespace detail::binning

inline namespace TW_DETAIL_MODE {

/// For each pair that `function(index)` gives over `range`, does
/// `bins(bin) = combine(bins(bin), value)`, in no particular order. A bin out of range is dropped.
///
/// The function returns a Binned, or a std::array of them. To count, it returns only integer bins,
/// and the reduction is `sum` of an integer type. The function may be called several times for one
/// index and must return the same result each time, so it must not read `bins`. The range and the
/// function are as for for_each. The reduction is a Reduction, or deterministic_sum.
template <class Range, class Function, class Fold>
void reduce_by_bin(const Device& device, const Range& range, const Function& function,
                   const Fold& reduction, View<typename Fold::value_type, 1> bins,
                   const ReduceByBinOptions& options = {}) {
  using namespace detail;
  require_argument("bins", bins, device, bins.shape());
  require_distinct_cells("bins", untyped(bins));
  require(!overlaps(untyped(bins), untyped(options.scratch)),
          "scratch overlaps the bins; expected separate memory");
  binning::with_pairs<Fold>(device, as_box(range), function, [&](const auto& source) {
    binning::fold_pairs(device, source, reduction, bins, options.scratch);
  });
}

/// Reduces into a new array of `bins` bins, which start as the identity. Use to_vector() to copy
/// them to the host.
template <class Range, class Function, class Fold, class T = typename Fold::value_type>
Array<T, 1> reduce_by_bin(const Device& device, const Range& range, const Function& function,
                          const Fold& reduction, std::int64_t bins,
                          const ReduceByBinOptions& options = {}) {
  detail::require_runnable<Function>("reduce_by_bin", device);
  detail::binning::require_bins(bins);
  auto result = Array<T, 1>::uninitialized(device, {bins});
  detail::fill(result.view(), reduction.identity);
  tilework::reduce_by_bin(device, range, function, reduction, result.view(), options);
  return result;
}

/// Returns the bytes of scratch that reduce_by_bin needs for these arguments, always under 10^9.
template <class Range, class Function, class Fold>
std::int64_t reduce_by_bin_scratch(const Device& device, const Range& range,
                                   const Function& function, const Fold& reduction,
                                   std::int64_t bins) {
  using namespace detail::binning;
  require_bins(bins);
  std::int64_t bytes = 0;
  with_pairs<Fold>(device, detail::as_box(range), function, [&](const auto& source) {
    with_planned_fold(device, source, reduction, bins,
                      [&](const auto& planned) { bytes = planned.scratch_bytes(); });
  });
  return Scratch::bytes_to_give(bytes);
}

}  // namespace TW_DETAIL_MODE
}  // namespace tilework
