// Arrays on their way in from Python, and out again.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <complex>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "portable.hpp"
#include "tilework/core.hpp"

namespace tilework::python {

namespace nb = nanobind;

using Given = nb::ndarray<nb::ro>;
using Writable = nb::ndarray<>;
using Numbers = std::vector<std::int64_t>;

/// Where a call runs.
struct Target {
  Device device;
  nb::object stream;  // It must outlive the memory that is allocated on it.
};

/// A result on its way out. Making one needs no GIL.
struct Result {
  Result() = default;

  template <class T, int N>
  Result(Array<T, N> array)
      : data(array.data()), type(nb::dtype<T>()), on(array.device()), shape(N) {
    for (int axis = 0; axis < N; ++axis) shape[axis] = array.shape(axis);
    owner = std::make_shared<Array<T, N>>(std::move(array));
  }

  /// A list of cells, as a row of integers for each.
  template <int N>
  Result(Array<Index<N>, 1> cells)
      : data(cells.data()), type(nb::dtype<std::int64_t>()), on(cells.device()), shape(2, N) {
    shape[0] = cells.size();
    owner = std::make_shared<Array<Index<N>, 1>>(std::move(cells));
  }

  /// Uninitialised.
  Result(const Device& device, nb::dlpack::dtype own_type, const Numbers& sizes);

  void* data = nullptr;
  nb::dlpack::dtype type;
  Device on;
  std::vector<std::size_t> shape;
  std::shared_ptr<void> owner;
};

/// A NumPy array from the CPU, and from a GPU an object with `__dlpack__`. None if there is
/// nothing.
nb::object hand_over(const Target& target, Result result);

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// The Result of `work`, which runs without the GIL.
template <class Work>
nb::object computed(const Target& target, const Work& work) {
  return hand_over(target, without_gil([&]() -> Result { return work(); }));
}

/// For work without the GIL to call now and then, so that Ctrl-C stops it.
std::function<void(double)> signal_checker();

nb::dlpack::dtype dtype_of(NumberType type);
Numbers shape_of(const Given& array);

/// The target's device. Throws unless the array is there.
Device device_of(const Target& target, const char* name, const Given& array);

AnyView any_view(const Target& target, const char* name, const Given& array);
AnyView any_view(const Target& target, const char* name, const std::optional<Given>& array);

[[noreturn]] void wrong_type(const char* name, const Given& array, const std::string& expected);
void require_rank(const char* name, const Given& array, int rank);

template <class T>
bool holds(const Given& array) {
  return array.dtype() == nb::dtype<T>();
}

template <int N>
Index<N> index_of(const char* name, const Numbers& numbers) {
  detail::require(numbers.size() == N, name, " has ", numbers.size(), " numbers; expected ", N);
  Index<N> index;
  for (int axis = 0; axis < N; ++axis) index[axis] = numbers[axis];
  return index;
}

/// Of an array whose elements are known to be as large as a T.
template <class T, int N>
View<T, N> bytes_as(const Target& target, const char* name, const Given& array) {
  require_rank(name, array, N);
  Index<N> strides;
  for (int axis = 0; axis < N; ++axis) strides[axis] = array.stride(axis);
  return {device_of(target, name, array), static_cast<T*>(const_cast<void*>(array.data())),
          index_of<N>(name, shape_of(array)), strides};
}

std::string name_of(nb::dlpack::dtype type);

template <class T, int N>
View<const T, N> view_of(const Target& target, const char* name, const Given& array) {
  if (!holds<T>(array)) wrong_type(name, array, name_of(nb::dtype<T>()));
  return bytes_as<const T, N>(target, name, array);
}

template <class T, int N>
View<T, N> view_of(const Target& target, const char* name, const Writable& array) {
  if (!holds<T>(Given(array))) wrong_type(name, Given(array), name_of(nb::dtype<T>()));
  return bytes_as<T, N>(target, name, Given(array));
}

/// Real numbers as floats or doubles: the array itself, or a copy if it holds another type. It is
/// empty if there is no array.
template <class T, int N>
class Reals {
 public:
  Reals(const Target& target, const char* name, const std::optional<Given>& array) {
    if (!array) return;
    if (holds<T>(*array)) {
      view_ = view_of<T, N>(target, name, *array);
      return;
    }
    require_rank(name, *array, N);
    copy_ = Array<T, N>::uninitialized(target.device, index_of<N>(name, shape_of(*array)));
    convert(any_view(target, name, *array), copy_.data());
    view_ = copy_;
  }

  const View<const T, N>& view() const { return view_; }

 private:
  Array<T, N> copy_;
  View<const T, N> view_;
};

/// Returns `use(T{})` for double if `is_double`, and otherwise for float.
template <class Use>
auto in_precision(bool is_double, const Use& use) {
  return is_double ? use(double{}) : use(float{});
}

void bind_arrays(nb::module_& module);
void bind_codec(nb::module_& module);
void bind_few_keys(nb::module_& module);
void bind_filters(nb::module_& module);
void bind_gridding(nb::module_& module);
void bind_histograms(nb::module_& module);
void bind_imaging(nb::module_& module);
void bind_sparse(nb::module_& module);

}  // namespace tilework::python
