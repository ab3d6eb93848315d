// Adds the cells of a mask of any integer type to a sparse grid.
#pragma once

#include "arrays.hpp"
#include "tilework/sparse/grid.hpp"

namespace tilework::python {

template <int N>
void insert_mask(const Target& target, SparseGrid<N>& grid, const InputArray& mask,
                 const Integers& origin) {
  if (detail::is_floating(any_view(target, "mask", mask).type()))
    wrong_type("mask", mask, "integers");
  const auto insert_as = [&]<class T>(T /*type*/) {
    if (mask.itemsize() != sizeof(T)) return;
    grid.insert_mask(bytes_as<const T, N>(target, "mask", mask), index_of<N>("origin", origin));
  };
  insert_as(std::uint8_t{});
  insert_as(std::uint16_t{});
  insert_as(std::uint32_t{});
  insert_as(std::uint64_t{});
}

}  // namespace tilework::python
