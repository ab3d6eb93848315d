// Highway compiles this file once for each instruction set, by including it again.
//
// The lanes of a vector are neighbouring lines. A cube's planes go through the first-level cache,
// where they are transposed to reach x. Its lines along z then take one more pass.

#include "wavelet/transform.hpp"
#include "wavelet/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "wavelet/transform_cpu.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilework::detail::wavelet::cpu::HWY_NAMESPACE {

using wavelet::lifted;
using wavelet::scaled;

struct FloatLine {
  using Entry = float;
  static constexpr int kLanes = 1;
  float* first;
  std::int64_t stride;

  TW_INLINE float get(int position) const { return first[position * stride]; }
  TW_INLINE void set(int position, float entry) const { first[position * stride] = entry; }
};

#if HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 8>;
using Vector = hn::Vec<Tag>;

TW_INLINE Vector lifted(Vector entry, float weight, Vector before, Vector after) {
  return hn::MulAdd(hn::Set(Tag(), weight), hn::Add(before, after), entry);
}

TW_INLINE Vector scaled(Vector entry, float factor) {
  return hn::Mul(entry, hn::Set(Tag(), factor));
}

struct Lines {
  using Entry = Vector;
  static constexpr int kLanes = hn::MaxLanes(Tag());
  float* first;
  std::int64_t stride;

  TW_INLINE Vector get(int position) const { return hn::LoadU(Tag(), first + position * stride); }
  TW_INLINE void set(int position, Vector entry) const {
    hn::StoreU(entry, Tag(), first + position * stride);
  }
};

// Four floats from each fourth row. Shuffles are cheap only within such fours.
template <class Part>
TW_INLINE hn::Vec<Part> load_fours(Part part, const float* first) {
  if constexpr (hn::MaxLanes(Part()) == 4) {
    return hn::LoadU(part, first);
  } else {
    const hn::Half<Part> half;
    return hn::Combine(part, hn::LoadU(half, first + 4 * kSide), hn::LoadU(half, first));
  }
}

TW_INLINE void transpose(const float* from, float* to) {
  const Tag tag;
  const hn::Repartition<std::uint64_t, Tag> pairs;
  for (int y = 0; y < kSide; y += Lines::kLanes) {
    TW_UNROLL
    for (int x = 0; x < kSide; x += 4) {
      Vector rows[4];
      for (int k = 0; k < 4; ++k) rows[k] = load_fours(tag, from + (y + k) * kSide + x);
      const auto a = hn::BitCast(pairs, hn::InterleaveLower(tag, rows[0], rows[1]));
      const auto b = hn::BitCast(pairs, hn::InterleaveLower(tag, rows[2], rows[3]));
      const auto c = hn::BitCast(pairs, hn::InterleaveUpper(tag, rows[0], rows[1]));
      const auto d = hn::BitCast(pairs, hn::InterleaveUpper(tag, rows[2], rows[3]));
      const Lines columns{to + x * kSide + y, kSide};
      columns.set(0, hn::BitCast(tag, hn::InterleaveLower(pairs, a, b)));
      columns.set(1, hn::BitCast(tag, hn::InterleaveUpper(pairs, a, b)));
      columns.set(2, hn::BitCast(tag, hn::InterleaveLower(pairs, c, d)));
      columns.set(3, hn::BitCast(tag, hn::InterleaveUpper(pairs, c, d)));
    }
  }
}

#else  // Highway would round a product and a sum apart.

using Lines = FloatLine;

TW_INLINE void transpose(const float* from, float* to) {
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) to[x * kSide + y] = from[y * kSide + x];
  }
}

#endif

#include "wavelet/lines-inl.hpp"

// The 32 lines that start in one row.
template <Direction Way>
TW_INLINE void transform_columns(Lines from, Lines to) {
#pragma GCC unroll 1
  for (int x = 0; x < kSide; x += Lines::kLanes) {
    transform_side<Way>(from, to);
    from.first += Lines::kLanes;
    to.first += Lines::kLanes;
  }
}

TW_INLINE void prefetch_rows(const float* first, std::int64_t stride, int count) {
  for (int row = 0; row < count; ++row) {
    for (const int x : {0, kSide / 2, kSide - 1}) __builtin_prefetch(first + row * stride + x, 0, 2);
  }
}

template <Direction Way>
void cube_in(const Rows& cube, float* scratch, const float* next) {
  alignas(64) float one[kSide * kSide];
  alignas(64) float other[kSide * kSide];
  for (int z = 0; z < kSide; ++z) {
    transform_columns<Way>({cube.first + z * cube.plane_stride, cube.row_stride}, {one, kSide});
    if (next != nullptr) prefetch_rows(next + z * cube.plane_stride, cube.row_stride, kSide / 2);
    transpose(one, other);
    transform_columns<Way>({other, kSide}, {one, kSide});
    transpose(one, scratch + z * kScratchPlane);
  }
  for (int y = 0; y < kSide; ++y) {
    transform_columns<Way>({scratch + y * kSide, kScratchPlane}, {one, kSide});
    if (next != nullptr) {
      prefetch_rows(next + y * cube.plane_stride + kSide / 2 * cube.row_stride, cube.row_stride,
                    kSide / 2);
    }
    for (int z = 0; z < kSide; ++z) {  // Whole rows, so that a line of the cache is fetched once.
      float* row = cube.first + z * cube.plane_stride + y * cube.row_stride;
      for (int x = 0; x < kSide; x += Lines::kLanes) {
        Lines{row + x, 0}.set(0, Lines{one + x, kSide}.get(z));
      }
    }
  }
}

template <Direction Way, class Line>
void transform_line(const Line& line, int length) {
    for (int turn = 0; turn < count_levels(length); ++turn) {
    const Level level = level_of<Way>(length, turn);

        Stretch<Way, Line> whole;
    whole.start({line.first, line.stride << level.shift}, level.length, 0, level.length);
    whole.run();
  }
}

// The lines along the middle axis of a block of shape (outer, length, inner).
template <Direction Way>
void transform_axis(float* block, int outer, int length, int inner) {
  if (length == 1) return;
  for (; outer > 0; --outer, block += length * inner) {
    int x = 0;
    for (; x + Lines::kLanes <= inner; x += Lines::kLanes) {
      transform_line<Way>(Lines{block + x, inner}, length);
    }
    for (; x < inner; ++x) transform_line<Way>(FloatLine{block + x, inner}, length);
  }
}

template <Direction Way>
void any_in(float* block, const Triple& shape) {
  transform_axis<Way>(block, shape.z, shape.y, shape.x);
  transform_axis<Way>(block, shape.z * shape.y, shape.x, 1);
  transform_axis<Way>(block, 1, shape.z, shape.y * shape.x);
}

void run_cube(Direction way, const Rows& cube, float* scratch, const float* next) {
  using enum Direction;
  (way == forward ? cube_in<forward> : cube_in<inverse>)(cube, scratch, next);
}

void run_any(Direction way, float* block, const Triple& shape) {
  using enum Direction;
  (way == forward ? any_in<forward> : any_in<inverse>)(block, shape);
}

}  // namespace tilework::detail::wavelet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilework::detail::wavelet::cpu {

HWY_EXPORT(run_cube);
HWY_EXPORT(run_any);

void transform_cube(Direction way, const Rows& cube, float* scratch, const float* next) {
  HWY_DYNAMIC_DISPATCH(run_cube)(way, cube, scratch, next);
}

void transform_any(Direction way, float* block, const Triple& shape) {
  HWY_DYNAMIC_DISPATCH(run_any)(way, block, shape);
}

}  // namespace tilework::detail::wavelet::cpu
#endif
