#include "histogram/few_keys.hpp"

#include <limits>

#include "core/number_types.hpp"
#include "tilework/histogram/bins.hpp"

namespace tilework::detail::binning {
namespace {

// Calls `use(key)`, where `key(k)` gives each in its own type.
template <class Use>
void with_keys(const Column& keys, const Use& use) {
  with_number_type(keys.type, [&]<class T>(T /*type*/) {
    if constexpr (std::is_integral_v<T>) {
      use([data = static_cast<const T*>(keys.data), stride = keys.stride](std::int64_t k) {
        return data[k * stride];
      });
    }
  });
}

}  // namespace

std::optional<std::int64_t> FewKeys::length(std::int64_t least) const {
  // Together their bits show any key that is negative or beyond an int, and ints vectorise well.
  std::int64_t bits = 0;
  int greatest = -1;
  with_keys(keys, [&](const auto key) {
    cpu::vectorised([&] {
      decltype(key(0)) all = 0;
      int most = -1;
      for (std::int64_t k = 0; k < size; ++k) {
        all |= key(k);
        most = max(most, static_cast<int>(key(k)));
      }
      bits = all;  // NOLINT(bugprone-signed-char-misuse): it is a number.
      greatest = most;
    });
  });
  static_assert(kMaxBins == std::numeric_limits<int>::max());
  if (((bits | least) & ~kMaxBins) != 0 || greatest == kMaxBins) return std::nullopt;
  return max(least, greatest + 1);
}

void FewKeys::count(std::int64_t* totals) const {
  with_keys(keys, [=, end = size](const auto key) {
    for (int k = 0; k < end; ++k) ++totals[key(k)];
  });
}

void FewKeys::add(const Column& weights, double* totals) const {
  constexpr int kRun = 256;
  double terms[kRun];
  for (int first = 0; first < size; first += kRun) {
    const auto run = Run<kRun>::between(first, size);
    weights.load(run, terms);
    with_keys(keys, [&](const auto key) {
      for (int k = 0; k < run.count; ++k) totals[key(first + k)] += terms[k];
    });
  }
}

}  // namespace tilework::detail::binning
