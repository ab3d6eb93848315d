#include "codec/measure.hpp"

#include <cfloat>
#include <limits>

#include "codec/quantiser.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::codec {
namespace {

// The ends of a range as integers that are in the order of their floats, and so vectorise.
template <class T>
struct Ends {
  using Key = std::make_signed_t<BitsOf<T>>;
  static constexpr Key kMost = std::numeric_limits<Key>::max();
  Key low = kMost;
  Key high = ~kMost;

  // It is its own inverse.
  TW_FN static Key flipped(Key key) { return key ^ (key >> (8 * sizeof(Key) - 1) & kMost); }

  TW_FN static Ends of(T value) {
    const Key key = flipped(static_cast<Key>(bits_of(value)));
    const Key keep = -static_cast<Key>(is_finite(value));
    return {(key & keep) | (kMost & ~keep), (key & keep) | (~kMost & ~keep)};
  }

  TW_FN Ends operator+(const Ends& other) const {
    return {min(low, other.low), max(high, other.high)};
  }
};

template <class T>
struct EndsOfRun {
  const T* values;
  TW_FN Ends<T> operator()(std::int64_t k) const { return Ends<T>::of(values[k]); }
};

template <class T>
struct EndsOfView {
  View<const T, 3> values;
  TW_FN Ends<T> operator()(Index<3> index) const { return Ends<T>::of(values(index)); }
};

template <class T>
struct ErrorOf {
  const T* values;
  const T* decoded;
  double bound;

  TW_FN Errors operator()(std::int64_t k) const {
    if (!is_finite(values[k])) return {};
    const double error = std::fabs(static_cast<double>(values[k]) - decoded[k]);
    const double share = error == 0 ? 0 : error / bound;
    return {error, share * share, 1};
  }
};

struct ChecksumTerm {
  const Word* words;
  TW_FN std::uint64_t operator()(std::int64_t k) const { return checksum_term(k, words[k]); }
};

}  // namespace

template <class T>
Range finite_range(const View<const T, 3>& values) {
  const Device& device = values.device();
  const Ends<T> ends =
      values.is_contiguous()
          ? reduce(device, values.size(), EndsOfRun<T>{values.data()}, sum<Ends<T>>)
          : reduce(device, values.shape(), EndsOfView<T>{values}, sum<Ends<T>>);
  if (ends.low > ends.high) return {};
  return {from_bits<T>(Ends<T>::flipped(ends.low)), from_bits<T>(Ends<T>::flipped(ends.high))};
}

void check_bound(const ErrorBound& bound) {
  require(bound.value >= 0 && std::isfinite(bound.value), "the error bound is ", bound.value,
          "; expected a finite number, 0 or more");
}

double absolute_bound(const ErrorBound& bound, const Range& range) {
  if (!bound.is_relative) return std::fabs(bound.value);
  if (!(range.low < range.high)) return 0;
  const double width = range.high - range.low;
  const double error =
      std::isfinite(width) ? bound.value * width : bound.value * range.half_width() * 2;
  return std::fmin(std::fabs(error), DBL_MAX);
}

template <class T>
Errors measure_errors(const View<const T, 3>& values, const View<const T, 3>& decoded,
                      double bound) {
  return reduce(values.device(), values.size(), ErrorOf<T>{values.data(), decoded.data(), bound},
                sum<Errors>);
}

std::uint64_t checksum_on(const Device& device, const Word* words, std::int64_t count) {
  return reduce(device, count, ChecksumTerm{words}, sum<std::uint64_t>);
}

template Range finite_range(const View<const float, 3>&);
template Range finite_range(const View<const double, 3>&);
template Errors measure_errors(const View<const float, 3>&, const View<const float, 3>&, double);
template Errors measure_errors(const View<const double, 3>&, const View<const double, 3>&, double);

}  // namespace tilework::detail::codec
