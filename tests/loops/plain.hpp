// Reference fields on the host, which apply each boundary condition by its definition, and copies
// of those fields on a device in awkward memory layouts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "support/testing.hpp"
#include "tilework/loops.hpp"

namespace tilework::testing {

inline constexpr std::array kBoundaries{constant, nearest, wrap, reflect, mirror};
/// The conditions that one end of an axis can have. The last two need cells with a sign.
inline constexpr std::array kFaceBoundaries{constant, nearest,     reflect,
                                            mirror,   odd_reflect, odd_mirror};
inline constexpr std::array<std::int64_t, 12> kSizes{0,  1,   4,   15,  63,   64,
                                                     65, 127, 128, 129, 1023, 1024};

TW_FN inline std::uint32_t scramble(std::uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  return static_cast<std::uint32_t>((x ^ x >> 29) * 0xbf58476d1ce4e5b9 >> 32);
}

/// Hashes an index, so that a result shows which index a function was given.
template <int N>
TW_FN std::uint32_t scramble(const Index<N>& index) {
  std::uint64_t key = 0;
  for (int axis = 0; axis < N; ++axis)
    key = key * 1000003 + static_cast<std::uint64_t>(index[axis]);
  return scramble(key);
}

template <int N, class Visit>
void each_index(const Box<N>& range, const Visit& visit) {
  if (range.empty()) return;
  for (Index<N> index = range.begin; index[0] < range.end[0];) {
    visit(index);
    for (int axis = N - 1; ++index[axis] == range.end[axis] && axis > 0; --axis)
      index[axis] = range.begin[axis];
  }
}

template <class T, int N>
struct Plain {
  Index<N> shape;
  std::vector<T> cells;

  /// Every cell is `T(a random 32-bit number)`.
  static Plain random(const Index<N>& shape, std::uint64_t seed) {
    Plain field{shape, {}};
    for (std::int64_t k = 0; k < field.all().size(); ++k)
      field.cells.push_back(static_cast<T>(scramble((seed << 40) + k)));
    return field;
  }

  Box<N> all() const { return {{}, shape}; }
  View<const T, N> view() const { return {Device::cpu(), cells.data(), shape}; }

  std::int64_t offset(const Index<N>& index) const {
    std::int64_t sum = 0;
    for (int axis = 0; axis < N; ++axis) sum = sum * shape[axis] + index[axis];
    return sum;
  }
  T& operator[](const Index<N>& index) { return cells[offset(index)]; }
  const T& operator[](const Index<N>& index) const { return cells[offset(index)]; }

  T beyond(Index<N> index, const Boundaries<N>& boundary, const T& outside) const {
    bool is_negated = false;
    for (int axis = 0; axis < N; ++axis) {
      const std::int64_t n = shape[axis];
      // An even reflection at both ends is periodic, which shortens a long way round.
      const auto [low, high] = boundary[axis];
      if (low == high && (low == reflect || low == mirror) && std::abs(index[axis]) > 4 * n)
        index[axis] %= low == reflect ? 2 * n : std::max<std::int64_t>(2 * n - 2, 1);
      for (std::int64_t& i = index[axis]; i < 0 || i >= n;) {
        const Boundary mode = i < 0 ? low : high;
        is_negated ^= mode == odd_reflect || mode == odd_mirror;
        switch (mode) {
          case constant:
            return outside;
          case nearest:
            i = std::clamp<std::int64_t>(i, 0, n - 1);
            break;
          case wrap:
            i = (i % n + n) % n;
            break;
          case reflect:
          case odd_reflect:
            i = (i < 0 ? -1 : 2 * n - 1) - i;
            break;
          case mirror:
          case odd_mirror:
            i = n == 1 ? 0 : (i < 0 ? 0 : 2 * n - 2) - i;
            break;
        }
      }
    }
    if constexpr (std::is_arithmetic_v<T>) {
      if (is_negated) return static_cast<T>(-(*this)[index]);
    }
    return (*this)[index];
  }
};

/// The reference counterpart of Window, for a rule with `auto` parameters.
template <class T, int N>
struct PlainWindow {
  const Plain<T, N>* field;
  Index<N> centre;
  Boundaries<N> boundary;
  T outside;

  TW_FN T operator()([[maybe_unused]] const Index<N>& offset) const {
#ifdef __CUDA_ARCH__
    return outside;  // nvcc compiles every use of a rule for the GPU too.
#else
    Index<N> index = centre;
    for (int axis = 0; axis < N; ++axis) index[axis] += offset[axis];
    return field->beyond(index, boundary, outside);
#endif
  }
};

enum class Layout { contiguous, padded, unaligned, strided, reversed, transposed };
inline constexpr std::array kLayouts{Layout::contiguous, Layout::padded,   Layout::unaligned,
                                     Layout::strided,    Layout::reversed, Layout::transposed};

/// A field on a device, surrounded by guard cells that must not change.
template <class T, int N>
class Placed {
 public:
  Placed(const Device& device, const Plain<T, N>& field, Layout layout = Layout::contiguous) {
    const Index<N>& shape = field.shape;
    Index<N> strides;
    std::int64_t size = layout == Layout::strided ? 3 : 1;
    for (int k = 0; k < N; ++k) {
      const int axis = layout == Layout::transposed ? k : N - 1 - k;
      strides[axis] = size;
      size *= shape[axis];
      if (layout == Layout::padded)
        size = (size + 31) / 16 * 16;  // Rows are aligned alike, but start off a sector boundary.
    }
    std::int64_t first = layout == Layout::unaligned ? 1 : layout == Layout::padded ? 3 : 0;
    if (layout == Layout::reversed && size > 0) {
      first = size - 1;
      for (int axis = 0; axis < N; ++axis) strides[axis] = -strides[axis];
    }
    const bool is_exact = layout == Layout::contiguous || layout == Layout::reversed;
    around_ = Plain<T, 1>::random({size + (is_exact ? 0 : 8)}, 99).cells;
    host_ = {Device::cpu(), field.cells.empty() ? nullptr : around_.data() + first, shape, strides};
    each_index(field.all(), [&](const Index<N>& index) { host_(index) = field[index]; });
    memory_ = to_device(device, around_);
    view_ = {device, field.cells.empty() ? nullptr : memory_.data() + first, shape, strides};
  }

  View<T, N> view() const { return view_; }

  /// Checks the field and its guard cells, bit for bit.
  ::testing::AssertionResult holds(const Plain<T, N>& expected) {
    each_index(expected.all(), [&](const Index<N>& index) { host_(index) = expected[index]; });
    std::vector<T> found = around_;
    copy(memory_, host_view(found));
    const auto differs = [&](const T* wanted) {
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
      return std::memcmp(wanted, &found[wanted - around_.data()], sizeof(T)) != 0;
    };
    if (std::none_of(around_.begin(), around_.end(),
                     [&](const T& cell) { return differs(&cell); })) {
      return ::testing::AssertionSuccess();
    }
    std::vector<Index<N>> wrong;
    each_index(expected.all(), [&](const Index<N>& index) {
      if (differs(&host_(index))) wrong.push_back(index);
    });
    if (wrong.empty())
      return ::testing::AssertionFailure() << "a cell outside the view has changed";
    return ::testing::AssertionFailure()
           << wrong.size() << " cells of " << expected.shape << " are wrong, from " << wrong.front()
           << " to " << wrong.back();
  }

 private:
  std::vector<T> around_;
  View<T, N> host_;
  Array<T, 1> memory_;
  View<T, N> view_;
};

/// A rule with a different odd weight for every tap, in modular arithmetic. One wrong read
/// therefore changes the result however many steps follow, and every device gives the same bits.
template <class T, int N, bool IsStar, int Z, int Y, int X>
struct Taps {
  using Cells = T;
  static constexpr int kRank = N;
  static constexpr int kTaps =
      IsStar ? 2 * (Z + Y + X) + 1 : (2 * Z + 1) * (2 * Y + 1) * (2 * X + 1);

  static constexpr auto shape() {
    if constexpr (N == 1) {
      return Neighbourhood<IsStar, X>{};
    } else if constexpr (N == 2) {
      return Neighbourhood<IsStar, Y, X>{};
    } else {
      return Neighbourhood<IsStar, Z, Y, X>{};
    }
  }

  TW_FN static std::uint64_t sum(auto u) {
    using Sum = std::conditional_t<(sizeof(T) > 4), std::uint64_t, std::uint32_t>;
    Sum total = 0;
    const auto add = [&](int z, int y, int x) {
      const int weight = ((z * 37 + y) * 41 + x) * 2 + 100003;
      total += static_cast<Sum>(weight) * static_cast<Sum>(u(detail::lower<N>({z, y, x})));
    };
    if constexpr (IsStar) {
      for (int x = -X; x <= X; ++x) add(0, 0, x);
      for (int y = 1; y <= Y; ++y) add(0, y, 0), add(0, -y, 0);
      for (int z = 1; z <= Z; ++z) add(z, 0, 0), add(-z, 0, 0);
    } else {
      for (int z = -Z; z <= Z; ++z) {
        for (int y = -Y; y <= Y; ++y) {
          for (int x = -X; x <= X; ++x) add(z, y, x);
        }
      }
    }
    return total ^ total >> 5;
  }

  TW_FN T operator()(auto u, Cell<N> cell) const {
    return static_cast<T>(sum(u) + scramble(cell.index) +
                          static_cast<std::uint64_t>(cell.step) * 7919);
  }
};

template <int N, int R, class T = std::uint32_t>
using StarTaps = Taps < T,
      N, true, N < 3 ? 0 : R, N<2 ? 0 : R, R>;
template <int N, int R, class T = std::uint32_t>
using BoxTaps = Taps < T,
      N, false, N < 3 ? 0 : R, N<2 ? 0 : R, R>;

/// A 12-byte element with 4-byte alignment and no default constructor.
class Triple {
 public:
  TW_FN explicit Triple(std::uint64_t x) : parts_{scramble(x), scramble(x + 1), scramble(x + 2)} {}
  TW_FN explicit operator std::uint64_t() const {
    return parts_[0] + 3 * parts_[1] + 5 * parts_[2];
  }

 private:
  std::uint32_t parts_[3];
};

}  // namespace tilework::testing
