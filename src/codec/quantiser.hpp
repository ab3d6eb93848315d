// The encoder's choices. They are not part of the format: whatever it chooses, it decodes the
// result and corrects each value that is not within the bound.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "codec/model.hpp"
#include "wavelet/blocks.hpp"

namespace tilework::detail::codec {

using wavelet::Triple;

template <class T>
TW_FN bool is_finite(T value) {
  constexpr BitsOf<T> kExponent = sizeof(T) == 4 ? 0x7f800000 : BitsOf<T>(0x7ff0000000000000);
  return (bits_of(value) & kExponent) != kExponent;
}

/// What follows from the bound.
template <class T>
struct Tolerance {
  /// A little is kept back, for those who work out the bound or the error in floats.
  explicit Tolerance(double error) {
    const double kept = min<double>(error * (1 - 0x1p-20), std::numeric_limits<T>::max() / 4);
    bound = static_cast<T>(kept);
    if (rounded_to<T>(kept) > kept) bound = std::nextafter(bound, T{0});
    step = bound * static_cast<T>(1.6);  // About 5% of values then need a correction.
    per_step = step > 0 ? 1 / step : std::numeric_limits<T>::infinity();
  }

  /// A rounded difference that is below the bound was so before rounding too.
  TW_FN bool is_close(T value, T decoded) const { return std::fabs(value - decoded) < bound; }

  TW_FN bool allows(T value, T decoded) const {
    return static_cast<int>(is_close(value, decoded)) |
           static_cast<int>(bits_of(value) == bits_of(decoded));
  }

  T bound;
  T step;
  T per_step;
};

/// What a block's values are measured from, by three of them.
template <class T>
struct Background {
  TW_FN Background(const T* first, const Index<3>& strides, const Triple& shape) {
    const T centre = first[offset_of(strides, Triple{shape.z / 2, shape.y / 2, shape.x / 2})];
    const T last = first[offset_of(strides, Triple{shape.z - 1, shape.y - 1, shape.x - 1})];
    commonest = bits_of(*first) == bits_of(last) ? last : centre;
    origin = is_finite(commonest) ? commonest
             : is_finite(centre)  ? centre
             : is_finite(last)    ? last
             : is_finite(*first)  ? *first
                                  : 0;
  }

  T commonest;
  T origin;  // Finite.
};

/// What one pass over a block finds. A hole is a value that is not finite.
struct Survey {
  int spread = 0;    // The bits of the greatest distance from the origin, in steps.
  int outliers = 0;  // Values that the commonest cannot stand for.
  int holes = 0;
  int first_hole = wavelet::kCubeSize;

  /// A quicker add(), which has given the same if the survey ends up is_ordinary().
  template <class T>
  TW_FN float add_ordinary(T value, const Background<T>& background,
                           const Tolerance<T>& tolerance) {
    const T difference = value - background.origin;
    const auto distance = static_cast<float>(difference * tolerance.per_step);
    spread = max(spread, static_cast<int>(bits_of(distance) & low_bits(31)));
    outliers += static_cast<int>(std::fabs(difference) >= tolerance.bound);
    return distance;
  }

  /// False if there is a hole, or the bound is 0.
  TW_FN bool is_ordinary() const { return is_finite(from_bits<float>(spread)); }

  /// Returns the value in steps from the origin, or 0 for a hole. Masks let a loop vectorise.
  template <class T>
  TW_FN float add(int number, T value, const Background<T>& background,
                  const Tolerance<T>& tolerance) {
    const int is_hole = static_cast<int>(!is_finite(value));
    const auto distance = static_cast<float>((value - background.origin) * tolerance.per_step);
    const Word bits = bits_of(distance) & static_cast<Word>(is_hole - 1);
    spread = max(spread, static_cast<int>(bits & low_bits(31)));
    outliers += static_cast<int>(!tolerance.allows(value, background.commonest));
    holes += is_hole;
    first_hole = min(first_hole, number | ((is_hole - 1) & wavelet::kCubeSize));
    return from_bits<float>(bits);
  }

  TW_FN Survey operator+(const Survey& other) const {
    return {max(spread, other.spread), outliers + other.outliers, holes + other.holes,
            min(first_hole, other.first_hole)};
  }
};

/// Blocks that gain less than a 32nd stay raw, so that all the coded ones fit in less memory than
/// the input. This is the room for some values.
template <class T>
TW_FN constexpr std::int64_t room_for(std::int64_t values) {
  return values * kValueWords<T> * 31 / 32;
}

/// The ways to code one block, in the order to try them.
template <class T>
class Plan {
 public:
  TW_FN Plan(const Survey& survey, const Background<T>& background, const Tolerance<T>& tolerance,
             int size)
      : tolerance_(tolerance),
        background_(background),
        survey_(survey),
        room_(static_cast<int>(room_for<T>(size))),
        // A float's exponent. NaN, from a bound that is too fine, is larger than any.
        shift_(max((survey.spread >> 23) - 126 - kSpreadBits, 0)) {}

  TW_FN bool tries_wavelet() const { return shift_ <= kMostShift && flat_words() > kFewWords; }
  TW_FN int wavelet_room() const { return min(room_, flat_words() - 1); }

  /// `value(number)` reads the block.
  template <class Value>
  TW_FN Model<T> wavelet(const Value& value) const {
    const bool has_fill = survey_.holes > kFewHoles;
    return {Coder::rice,
            has_fill,
            0,
            background_.origin,
            tolerance_.step * static_cast<T>(1 << shift_),
            tolerance_.step,
            has_fill ? value(survey_.first_hole) : 0};
  }

  /// A coefficient of the surveyed values, in whole steps of the model. It rounds a little towards
  /// zero, since zeros are cheap.
  TW_FN float quantised(float coefficient) const {
    const auto scale = from_bits<float>((127 - shift_) << 23);
    const float nudge = std::copysign(0.45F, coefficient);
    const auto steps = static_cast<int>(std::fma(coefficient, scale, nudge));
    return static_cast<float>(clamp(steps, -kMostCount, kMostCount));
  }

  static constexpr Word kException = ~Word{0};

  /// The symbol that brings a prediction within the bound, which it is not yet; or kException.
  /// A wavelet is tried only with a bound above 0, so is_close() decides.
  TW_FN Word correction(T value, T prediction, const Model<T>& model) const {
    if (!is_finite(value)) {
      return model.has_fill && bits_of(value) == bits_of(model.fill) ? 1 : kException;
    }
    const T error = value - prediction;
    const T count = std::fma(error, tolerance_.per_step, std::copysign(T{0.5}, error));
    if (!(std::fabs(count) >= 1 && 2 * std::fabs(count) < kMostCount)) return kException;
    const Word symbol = to_symbol(static_cast<int>(count)) + Word{model.has_fill};
    return tolerance_.is_close(value, model.corrected(prediction, symbol)) ? symbol : kException;
  }

  TW_FN bool can_be_flat() const { return flat_words() <= room_; }
  TW_FN Model<T> flat() const {
    return {Coder::flat, false, survey_.outliers, background_.commonest};
  }
  TW_FN int flat_words() const { return flat().words() + exception_words<T>(survey_.outliers); }

 private:
  // The transform is in floats, so it takes only a block's leading bits. If the bound asks for
  // more, corrections bring the rest.
  static constexpr int kSpreadBits = 18;
  static constexpr int kMostShift = 24;
  static constexpr int kMostCount = (1 << 26) - 4;  // A float holds it exactly.
  static_assert(to_symbol(kMostCount) <= kMostSymbol);
  static constexpr int kFewWords = 16;
  static constexpr int kFewHoles = 256;  // Below this, exceptions cost less than a fill's symbol.

  Tolerance<T> tolerance_;
  Background<T> background_;
  Survey survey_;
  int room_;
  int shift_;
};

}  // namespace tilework::detail::codec
