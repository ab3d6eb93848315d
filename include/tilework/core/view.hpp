// View, a non-owning strided view of N-dimensional memory on a device.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tilework/core/box.hpp"
#include "tilework/core/config.hpp"
#include "tilework/core/device.hpp"

// NVRTC compiles device code alone, and has no standard library for the rest.
#ifndef __CUDACC_RTC__
#include <limits>
#include <ranges>

#include "tilework/core/error.hpp"
#endif

namespace tilework {
#ifndef __CUDACC_RTC__
namespace detail {

/// The strides of a C-ordered array. Refuses a shape that is negative or too large to address.
template <int N>
Index<N> contiguous_strides(const Index<N>& shape, std::int64_t element_bytes) {
  Index<N> strides;
  std::int64_t count = 1;
  for (int axis = N - 1; axis >= 0; --axis) {
    require(shape[axis] >= 0, "shape is ", shape, "; expected no negative size");
    require(shape[axis] <= std::numeric_limits<std::int64_t>::max() / element_bytes / count,
            "shape is ", shape, "; expected fewer than 2^63 bytes");
    strides[axis] = count;
    if (shape[axis] > 0) count *= shape[axis];
  }
  return strides;
}

template <int N>
void require_inside(const Box<N>& box, const Index<N>& shape) {
  for (int axis = 0; axis < N; ++axis) {
    require(
        0 <= box.begin[axis] && box.begin[axis] <= box.end[axis] && box.end[axis] <= shape[axis],
        "box is ", box, "; expected one inside the shape ", shape);
  }
}

}  // namespace detail
#endif

/// N-dimensional memory that somebody else owns. `View<const T, N>` is read-only. Strides count
/// elements, and may be negative. A view can be passed by value to a CUDA kernel.
template <class T, int N>
class View {
  static_assert(std::is_trivially_copyable_v<T>, "elements must be trivially copyable");

 public:
  using element_type = T;
  static constexpr int rank = N;

  /// An empty view, which also stands for an omitted optional argument.
  View() = default;

#ifndef __CUDACC_RTC__
  /// Views contiguous memory in C order.
  View(const Device& device, T* data, const Index<N>& shape)
      : View(device, data, shape, detail::contiguous_strides(shape, sizeof(T))) {}

  View(const Device& device, T* data, const Index<N>& shape, const Index<N>& strides)
      : device_(device), data_(data), shape_(shape), strides_(strides) {
    detail::contiguous_strides(shape, sizeof(T));
    detail::require(data != nullptr || empty(), "data is null; expected memory of shape ", shape);
  }
#endif

  /// A writable view converts to a read-only one.
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_const_v<U>)
  TW_FN View(const View<U, N>& other)
      : device_(other.device()),
        data_(other.data()),
        shape_(other.shape()),
        strides_(other.strides()) {}

  TW_FN const Device& device() const { return device_; }
  TW_FN T* data() const { return data_; }
  TW_FN const Index<N>& shape() const { return shape_; }
  TW_FN std::int64_t shape(int axis) const { return shape_[axis]; }
  TW_FN const Index<N>& strides() const { return strides_; }
  TW_FN std::int64_t stride(int axis) const { return strides_[axis]; }
  TW_FN std::int64_t size() const { return Box<N>{{}, shape_}.size(); }
  TW_FN bool empty() const { return size() == 0; }

#ifndef __CUDACC_RTC__
  /// Whether the elements lie in C order with no gaps.
  bool is_contiguous() const {
    const Index<N> dense = detail::contiguous_strides(shape_, sizeof(T));
    for (int axis = 0; axis < N; ++axis) {
      if (shape_[axis] > 1 && strides_[axis] != dense[axis]) return empty();
    }
    return true;
  }
#endif

  /// Accesses one element, without a bounds check. Only code that runs on the view's device may
  /// read or write it.
  TW_FN T& operator()(const Index<N>& index) const {
    std::int64_t offset = 0;
    for (int axis = 0; axis < N; ++axis) offset += index[axis] * strides_[axis];
    return data_[offset];
  }

  template <std::integral... Ints>
    requires(sizeof...(Ints) == N)
  TW_FN T& operator()(Ints... index) const {
    return (*this)(Index<N>(index...));
  }

#ifndef __CUDACC_RTC__
  /// The part of the view inside `box`, indexed from 0.
  View subview(const Box<N>& box) const {
    detail::require_inside(box, shape_);
    return {device_, box.empty() ? data_ : &(*this)(box.begin), box.shape(), strides_};
  }

  /// The view with `axis` fixed at `position`. For example, `slice(1, 2)` of a matrix is its column
  /// 2.
  auto slice(int axis, std::int64_t position) const
    requires(N > 1)
  {
    detail::require(0 <= axis && axis < N, "axis is ", axis, "; expected 0 to ", N - 1);
    detail::require(0 <= position && position < shape_[axis], "position is ", position, " on axis ",
                    axis, "; expected one inside the shape ", shape_);
    Index<N - 1> shape;
    Index<N - 1> strides;
    for (int kept = 0; kept < N - 1; ++kept) {
      shape[kept] = shape_[kept < axis ? kept : kept + 1];
      strides[kept] = strides_[kept < axis ? kept : kept + 1];
    }
    return View<T, N - 1>(device_, empty() ? data_ : data_ + position * strides_[axis], shape,
                          strides);
  }
#endif

 private:
  Device device_;
  T* data_ = nullptr;
  Index<N> shape_;
  Index<N> strides_;
};

#ifndef __CUDACC_RTC__
/// A CPU view of a std::vector, std::array or std::span.
template <std::ranges::contiguous_range Range>
auto host_view(Range& range) {
  using T = std::remove_reference_t<std::ranges::range_reference_t<Range>>;
  return View<T, 1>(Device::cpu(), std::ranges::data(range), {std::ranges::size(range)});
}

namespace detail {

/// Checks an argument against the device and shape that the call expects.
template <class T, int N>
void require_argument(const char* name, const View<T, N>& view, const Device& device,
                      const Index<N>& shape) {
  require(view.shape() == shape, name, " has shape ", view.shape(), "; expected ", shape);
  require(view.empty() || view.device().compatible_with(device), name, " is on ", view.device(),
          "; expected it on ", device);
}

}  // namespace detail
#endif
}  // namespace tilework
