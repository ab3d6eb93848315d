// A decoder that follows docs/twz-format.md bit by bit, and shares no code with the library. It
// trusts its input.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "wavelet/plain.hpp"

namespace tilework::testing {

using Bytes = std::vector<std::byte>;

class PlainBits {
 public:
  PlainBits(const Bytes& bytes, std::int64_t byte) : bytes_(&bytes), bit_(8 * byte) {}

  std::uint64_t take(int count) {
    std::uint64_t bits = 0;
    for (int k = 0; k < count; ++k, ++bit_) {
      bits |= (static_cast<std::uint64_t>(bytes_->at(bit_ / 8)) >> bit_ % 8 & 1) << k;
    }
    return bits;
  }

  template <class T>
  T take() {
    const std::uint64_t bits = take(8 * sizeof(T));
    T value = 0;
    std::memcpy(&value, &bits, sizeof(T));
    return value;
  }

  void skip_words(std::uint64_t count) { bit_ += 32 * static_cast<std::int64_t>(count); }
  void align() { bit_ = (bit_ + 31) / 32 * 32; }

 private:
  const Bytes* bytes_;
  std::int64_t bit_;
};

inline std::vector<std::uint32_t> plain_sequence(PlainBits& bits) {
  std::vector<std::uint32_t> symbols(32768);
  const std::uint64_t sets = bits.take(32);
  if (sets == 0) return symbols;
  const std::uint64_t least = bits.take(8);
  const auto width = static_cast<int>(bits.take(8));
  const std::uint64_t unary_words = bits.take(16);
  std::vector<std::uint64_t> kinds(1024);
  for (int group = 0; group < 1024; ++group) {
    if ((sets >> group / 32 & 1) != 0) kinds[group] = bits.take(1);
  }
  for (std::uint64_t& kind : kinds) kind = kind == 0 ? 0 : least + bits.take(width);
  bits.align();
  PlainBits unary = bits;
  bits.skip_words(unary_words);
  for (int group = 0; group < 1024; ++group) {
    const auto kind = static_cast<int>(kinds[group]);
    for (int k = 0; k < (kind < 7 ? kind : 32); ++k) {
      if (kind < 7) {
        const std::uint64_t entry = bits.take(6);
        symbols[32 * group + entry / 2] = entry % 2 + 1;
        continue;
      }
      std::uint32_t high = 0;
      while (unary.take(1) == 0) ++high;
      symbols[32 * group + k] = (high << (kind - 7)) + bits.take(kind - 7);
    }
  }
  bits.align();
  return symbols;
}

inline std::int64_t plain_signed(std::int64_t symbol) {
  return symbol % 2 == 0 ? symbol / 2 : -(symbol + 1) / 2;
}

inline std::vector<float> plain_inverse(std::vector<float> line) {
  constexpr double kGain = 1.149604398860241;
  constexpr float kWeights[] = {-0.443506852043971F, -0.882911075530934F, 0.052980118572961F,
                                1.586134342059924F};
  std::vector<int> lengths;
  for (int n = static_cast<int>(line.size()); n > 1; n = (n + 1) / 2) lengths.push_back(n);
  std::ranges::reverse(lengths);
  for (const int n : lengths) {
    const std::vector<float> sorted(line.begin(), line.begin() + n);
    for (int k = 0; k < n; ++k) {
      line[k] = k % 2 == 0 ? sorted[k / 2] * static_cast<float>(1 / kGain)
                           : sorted[(n + 1) / 2 + k / 2] * static_cast<float>(kGain);
    }
    for (int step = 0; step < 4; ++step) {
      for (int k = step % 2; k < n; k += 2) {
        const float sum = line[k > 0 ? k - 1 : 1] + line[k + 1 < n ? k + 1 : n - 2];
        line[k] = std::fma(kWeights[step], sum, line[k]);
      }
    }
  }
  return line;
}

/// Calls `visit(begin, shape)` for each part of a volume, in C order.
template <class Visit>
void each_part(const Index<3>& volume, const Index<3>& part, const Visit& visit) {
  for (std::int64_t z = 0; z < volume[0]; z += part[0]) {
    for (std::int64_t y = 0; y < volume[1]; y += part[1]) {
      for (std::int64_t x = 0; x < volume[2]; x += part[2]) {
        visit(Index{z, y, x},
              Index{std::min(part[0], volume[0] - z), std::min(part[1], volume[1] - y),
                    std::min(part[2], volume[2] - x)});
      }
    }
  }
}

/// Puts values that are in C order into a part of a volume.
template <class T, class Next>
void fill_part(std::vector<T>& values, const Index<3>& volume, const Index<3>& begin,
               const Index<3>& shape, const Next& next) {
  each_part(shape, {1, 1, 1}, [&](const Index<3>& at, const Index<3>& /*one*/) {
    values[((begin[0] + at[0]) * volume[1] + begin[1] + at[1]) * volume[2] + begin[2] + at[2]] =
        next();
  });
}

template <class T>
std::vector<T> plain_block(PlainBits bits, const Index<3>& shape) {
  const std::uint64_t coder = bits.take(8);
  const bool has_fill = bits.take(8) == 1;
  std::vector<std::uint16_t> positions(bits.take(16));
  std::vector<T> values(shape[0] * shape[1] * shape[2]);
  if (coder == 0) std::ranges::generate(values, [&] { return bits.take<T>(); });
  if (coder == 1) std::ranges::fill(values, bits.take<T>());
  if (coder == 2) {
    const T origin = bits.take<T>();
    const T step = bits.take<T>();
    const T correction_step = bits.take<T>();
    const T fill = has_fill ? bits.take<T>() : 0;
    const std::vector<std::uint32_t> symbols = plain_sequence(bits);
    std::vector<float> steps(values.size());
    int turn = 0;
    each_part(shape, {2, 4, 4}, [&](const Index<3>& begin, const Index<3>& brick) {
      fill_part(steps, shape, begin, brick,
                [&] { return static_cast<float>(plain_signed(symbols[turn++])); });
    });
    for (const int axis : {1, 2, 0}) each_line(steps, shape, axis, 32768, plain_inverse);
    const std::vector<std::uint32_t> corrections = plain_sequence(bits);
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] = std::fma(step, static_cast<T>(steps[k]), origin);
      if (corrections[k] == 0) continue;
      const auto count = static_cast<T>(plain_signed(corrections[k] - (has_fill ? 1 : 0)));
      values[k] = count == 0 ? fill : std::fma(correction_step, count, values[k]);
    }
  }
  std::ranges::generate(positions, [&] { return bits.take<std::uint16_t>(); });
  bits.align();
  for (const std::uint16_t position : positions) values[position] = bits.take<T>();
  return values;
}

/// The values in their stored order.
template <class T>
std::vector<T> plain_decompress(const Bytes& bytes) {
  const bool is_whole_numbers = (PlainBits(bytes, 14).take(8) & 2) != 0;
  PlainBits header(bytes, 16);
  Index<3> shape;
  Index<3> block;
  for (int axis = 0; axis < 3; ++axis) shape[axis] = header.take<std::int64_t>();
  for (int axis = 0; axis < 3; ++axis) block[axis] = header.take<std::int32_t>();
  std::vector<std::int64_t> starts{0};
  PlainBits index(bytes, 96);
  each_part(shape, block, [&](auto&&...) { starts.push_back(index.take<std::int64_t>()); });
  const std::int64_t first = 96 + 8 * (std::ssize(starts) - 1);

  std::vector<T> values(shape[0] * shape[1] * shape[2]);
  auto start = starts.begin();
  each_part(shape, block, [&](const Index<3>& begin, const Index<3>& part) {
    const std::vector<T> own = plain_block<T>({bytes, first + *start++}, part);
    auto next = own.begin();
    fill_part(values, shape, begin, part,
              [&] { return is_whole_numbers ? std::rint(*next++) : *next++; });
  });
  return values;
}

}  // namespace tilework::testing
