// Gives a changed stream the checksums that docs/twz-format.md asks for, so that a change reaches
// the parsers behind them.
#pragma once

#include "plain_decoder.hpp"

namespace tilework::testing {

inline std::uint64_t plain_mix(std::uint64_t z) {
  z += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

template <class T>
T number_at(const Bytes& bytes, std::uint64_t at) {
  T number = 0;
  std::memcpy(&number, bytes.data() + at, sizeof(T));
  return number;
}

/// Of the words from `begin` to `end`, stored at `at`.
inline void seal(Bytes& bytes, std::uint64_t begin, std::uint64_t end, std::uint64_t at,
                 std::uint64_t sum = 0) {
  for (std::uint64_t k = 0; begin + 4 * k + 4 <= end; ++k) {
    sum += plain_mix((k << 32) + number_at<std::uint32_t>(bytes, begin + 4 * k));
  }
  std::memcpy(bytes.data() + at, &sum, sizeof(sum));
}

inline void reseal(Bytes& bytes) {
  const std::uint64_t size = bytes.size();
  if (size < 96) return;
  if (const auto attached = number_at<std::uint64_t>(bytes, 72); attached <= size) {
    seal(bytes, size - attached, size, 80);
  }
  seal(bytes, 0, 88, 88);
  Index<3> shape;
  Index<3> block;
  std::uint64_t count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    shape[axis] = number_at<std::int64_t>(bytes, 16 + 8 * axis);
    block[axis] = number_at<std::int32_t>(bytes, 40 + 4 * axis);
    if (shape[axis] < 1 || shape[axis] > 1 << 30 || block[axis] < 1) return;
    count *= (shape[axis] - 1) / block[axis] + 1;
    if (96 + 8 * count > size) return;
  }
  const std::uint64_t first = 96 + 8 * count;
  std::uint64_t entry = 96;
  std::uint64_t start = 0;
  each_part(shape, block, [&](const Index<3>& begin, const Index<3>& /*shape*/) {
    const auto end = number_at<std::uint64_t>(bytes, entry);
    if (end >= 8 && start <= end - 8 && end <= size - first) {
      const std::uint64_t place = plain_mix(plain_mix(plain_mix(begin[0]) + begin[1]) + begin[2]);
      seal(bytes, first + start, first + end - 8, first + end - 8, place);
    }
    entry += 8;
    start = end;
  });
}

}  // namespace tilework::testing
