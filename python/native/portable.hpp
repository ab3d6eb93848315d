// The calls that need nvcc, apart from the headers of Python.
#pragma once

#include "tilework/sparse/field.hpp"

namespace tilework::python {

/// Up to three axes of numbers, into contiguous floats, doubles or 64-bit integers on their device.
template <class T>
void convert(const AnyView& numbers, T* converted);

/// tilework::insert, with a sum.
template <class T, int N>
void insert_sums(SparseGrid<N>& grid, const View<const Index<N>, 1>& cells,
                 SparseField<T, N>& field, const View<const T, 1>& values);

}  // namespace tilework::python
