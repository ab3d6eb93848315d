// Lossy compression that keeps every value within a bound. See docs/compression.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "tilework/core.hpp"

namespace tilework {

/// How far a decoded value may be from its original. Zero is lossless.
struct ErrorBound {
  double value = 0;
  bool is_relative = false;  ///< To the greatest finite value less the least.
};

constexpr ErrorBound absolute_error(double error) { return {error, false}; }
constexpr ErrorBound relative_error(double fraction) { return {fraction, true}; }

/// Compresses floats or doubles of one to three axes, with any strides. The stream is on their
/// device, and has the same bytes whichever that is. Written to a file, it is a `.twz`.
///
/// On any device, every finite value comes back within the bound, and any other with its own bits.
Array<std::byte, 1> compress(const AnyView& values, const ErrorBound& bound);

/// What the header of a stream says.
struct CompressedInfo {
  int format_version = 0;
  NumberType type = {};
  std::vector<std::int64_t> shape;
  double error_bound = 0;  ///< Absolute.
  std::int64_t bytes = 0;  ///< Of the whole stream.
  bool has_segy_headers = false;
};

/// Checks the header and the length, but not the blocks.
CompressedInfo compressed_info(View<const std::byte, 1> stream);

namespace detail::codec {

/// A shape in three axes, once the stream is known to hold `rank` axes of `type`.
Index<3> stored_shape(const View<const std::byte, 1>& stream, NumberType type, int rank);

/// For floats and doubles. The last `rank` axes are the caller's. No box means the whole array.
template <class T>
void decompress(const View<const std::byte, 1>& stream, int rank, const Box<3>* box,
                const View<T, 3>& values);

template <int N>
Index<3> in_three_axes(const Index<N>& index, std::int64_t leading) {
  static_assert(N <= 3, "a compressed array has one to three axes");
  Index<3> padded{leading, leading, leading};
  for (int axis = 0; axis < N; ++axis) padded[3 - N + axis] = index[axis];
  return padded;
}

template <class T, int N>
void decompress(const View<const std::byte, 1>& stream, const Box<N>* box,
                const View<T, N>& values) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "decompress() gives writable floats or doubles");
  const Box<N> given = box != nullptr ? *box : Box<N>{};
  const Box<3> padded{in_three_axes(given.begin, 0), in_three_axes(given.end, 1)};
  decompress<T>(stream, N, box != nullptr ? &padded : nullptr,
                {values.device(), values.data(), in_three_axes(values.shape(), 1),
                 in_three_axes(values.strides(), 0)});
}

template <class T, int N>
Index<N> stored_shape(const View<const std::byte, 1>& stream) {
  const Index<3> padded = stored_shape(stream, number_type<T>(), N);
  Index<N> shape;
  for (int axis = 0; axis < N; ++axis) shape[axis] = padded[3 - N + axis];
  return shape;
}

template <class Target>
using ViewOf =
    View<typename std::remove_cvref_t<Target>::element_type, std::remove_cvref_t<Target>::rank>;

}  // namespace detail::codec

/// Decodes into an array or view of the stored type and shape, on the stream's device. Throws if
/// the stream is damaged, and `values` is then partly written.
template <class Target>
void decompress(View<const std::byte, 1> stream, Target&& values) {
  constexpr int kRank = detail::codec::ViewOf<Target>::rank;
  detail::codec::decompress(stream, static_cast<const Box<kRank>*>(nullptr),
                            detail::codec::ViewOf<Target>(values));
}

/// Decodes a box, into values of its shape. Only the blocks that it meets are read and checked.
template <class Target>
void decompress(View<const std::byte, 1> stream,
                const Box<detail::codec::ViewOf<Target>::rank>& box, Target&& values) {
  detail::codec::decompress(stream, &box, detail::codec::ViewOf<Target>(values));
}

/// The same into a new array: `decompress<float, 3>(stream)`.
template <class T, int N>
Array<T, N> decompress(View<const std::byte, 1> stream) {
  auto values =
      Array<T, N>::uninitialized(stream.device(), detail::codec::stored_shape<T, N>(stream));
  decompress(stream, values);
  return values;
}

template <class T, int N>
Array<T, N> decompress(View<const std::byte, 1> stream, const Box<N>& box) {
  detail::require_inside(box, detail::codec::stored_shape<T, N>(stream));
  auto values = Array<T, N>::uninitialized(stream.device(), box.shape());
  decompress(stream, box, values);
  return values;
}

}  // namespace tilework
