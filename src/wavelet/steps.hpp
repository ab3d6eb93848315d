// The arithmetic of CDF 9/7. A compressed stream corrects the errors of an inverse that is rounded
// exactly so, and no constant or rounding here can change.
#pragma once

#include <cmath>

#include "core/bits.hpp"

// For functions on arrays that must stay in registers.
#define TW_INLINE inline __attribute__((always_inline))

namespace tilework::detail::wavelet {

enum class Direction { forward, inverse };

inline constexpr int kSteps = 4;

/// The forward transform lifts the odd entries first, and the inverse the even ones.
template <Direction Way>
TW_FN constexpr float step_weight(int step) {
  constexpr float kWeights[kSteps] = {-1.586134342059924F, -0.052980118572961F, 0.882911075530934F,
                                      0.443506852043971F};
  return Way == Direction::forward ? kWeights[step] : -kWeights[kSteps - 1 - step];
}

/// What an entry is multiplied by: after the forward steps, and before the inverse ones.
template <Direction Way>
TW_FN constexpr float gain(bool is_high) {
  constexpr double kGain = 1.149604398860241;
  return static_cast<float>(is_high == (Way == Direction::forward) ? 1 / kGain : kGain);
}

TW_FN inline float lifted(float entry, float weight, float before, float after) {
  return std::fma(weight, before + after, entry);
}

/// Never fused with a sum that follows.
TW_FN inline float scaled(float entry, float factor) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(entry, factor);
#else
  return entry * factor;
#endif
}

TW_FN inline int count_levels(int length) { return bit_width(length - 1); }

/// A level of a line that is lifted where it lies: `length` entries, `1 << shift` apart.
struct Level {
  int shift;
  int length;
};

/// The level that `Way` takes in its turn.
template <Direction Way>
TW_FN Level level_of(int length, int turn) {
  const int shift = Way == Direction::forward ? turn : count_levels(length) - 1 - turn;
  return {shift, ((length - 1) >> shift) + 1};
}

/// A position mirrored about the ends of a line of two or more.
TW_FN constexpr int mirrored(int position, int length) {
  while (position < 0 || position >= length) {
    position = position < 0 ? -position : 2 * length - 2 - position;
  }
  return position;
}

}  // namespace tilework::detail::wavelet
