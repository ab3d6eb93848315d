// tiled_for on the CPU: a thread gathers a tile and its halo, and then runs the body along its
// rows.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tilework/detail/core/threads.hpp"
#include "tilework/detail/loops/pass.hpp"
#include "tilework/detail/loops/stencil_checks.hpp"
#include "tilework/detail/loops/tiling.hpp"
#include "tilework/detail/loops/vector_loop.hpp"
#include "tilework/loops/fields.hpp"

namespace tilework::detail {

template <class T, int N>
Strided<T> strided(const View<T, N>& view) {
  Strided<T> result{view.data(), lift(view.strides(), 0)};
  if (view.shape(N - 1) == 1) result.strides[2] = 1;
  return result;
}

/// Wraps contiguous memory that holds only the cells of `range`, so that it is addressed by their
/// global indices.
template <class T>
Strided<T> covering(T* data, const Box<3>& range) {
  const Untyped memory = covering(reinterpret_cast<const std::byte*>(data), range, sizeof(T));
  return {reinterpret_cast<T*>(memory.at({})), memory.strides};
}

/// The gather for the overload of tiled_for that reads an array. It returns `outside` beyond the
/// array.
template <class T, int N>
struct ReadPadded {
  View<const T, N> view;
  T outside;

  TW_FN T operator()(const Index<N>& index) const {
    bool is_inside = true;
    for (int axis = 0; axis < N; ++axis) {
      is_inside &=
          static_cast<std::uint64_t>(index[axis]) < static_cast<std::uint64_t>(view.shape(axis));
    }
    return is_inside ? view(index) : outside;
  }
};

namespace cpu {

/// Fills `tile`, in C order, with the result of `gather` at each index of `cells`.
template <int N, class T, class Gather>
void gather_tile(const Box<3>& cells, const Gather& shared_gather, T* tile) {
  const LocalCopy<Gather> gather = shared_gather;
  const std::int64_t width = cells.shape()[2];
  for (std::int64_t z = cells.begin[0]; z < cells.end[0]; ++z) {
    for (std::int64_t y = cells.begin[1]; y < cells.end[1]; ++y, tile += width) {
      const std::int64_t x = cells.begin[2];
      for (std::int64_t k = 0; k < width; ++k) tile[k] = call_at(gather, lower<N>({z, y, x + k}));
    }
  }
}

/// The overload for an array, which needs no bounds test for each cell.
template <int N, class T>
void gather_tile(const Box<3>& cells, const ReadPadded<T, N>& gather, T* tile) {
  const Box<3> inside = overlap(cells, {{}, lift(gather.view.shape(), 1)});
  if (!(inside == cells)) std::fill_n(tile, cells.size(), gather.outside);
  const Strided<T> to = covering(tile, cells);
  const Strided<const T> from = strided(gather.view);
  const std::int64_t width = inside.shape()[2];
  const std::int64_t stride = from.strides[2];
  for (std::int64_t z = inside.begin[0]; z < inside.end[0]; ++z) {
    for (std::int64_t y = inside.begin[1]; y < inside.end[1]; ++y) {
      const Index<3> first{z, y, inside.begin[2]};
      T* row = to.at(first);
      const T* source = from.at(first);
      for (std::int64_t k = 0; k < width; ++k) row[k] = source[k * stride];
    }
  }
}

template <class T, int N, bool Checked, class Gather, class Body>
void tiled_for(const Device& device, const Tiling& tiles, const Reach& reach, const Gather& gather,
               const Body& shared_body, Fault* fault) {
  ThreadScratch scratch(device);
  run_tasks(device, tiles.size(), [&](std::int64_t task, int thread) {
    const Box<3> inner = tiles[task];
    const Box<3> outer = grown(inner, reach);
    T* const memory = scratch.take<T>(thread, outer.size());
    vectorised([&] {
      gather_tile<N>(outer, gather, memory);
      const LocalCopy<Body> body = shared_body;
      const Strided<T> tile = covering(memory, outer);
      const std::int64_t width = inner.shape()[2];
      const std::int64_t x = inner.begin[2];
      for (std::int64_t z = inner.begin[0]; z < inner.end[0]; ++z) {
        for (std::int64_t y = inner.begin[1]; y < inner.end[1]; ++y) {
          const T* row = tile.at({z, y, x});
          TW_DETAIL_INDEPENDENT
          for (std::int64_t k = 0; k < width; ++k) {
            const Window<T, N> window(
                {row + k, tile.strides[0], tile.strides[1], reach, Checked ? fault : nullptr});
            call_at(body, lower<N>({z, y, x + k}), window);
          }
        }
      }
    });
  });
}

}  // namespace cpu
}  // namespace tilework::detail
