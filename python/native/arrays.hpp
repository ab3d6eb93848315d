// Converts Python arrays to views, and results back to Python arrays.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include <complex>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "portable.hpp"
#include "tilework/core.hpp"
#include "tilework/loops/correlate.hpp"

namespace tilework::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

using InputArray = nb::ndarray<nb::ro>;
using OutputArray = nb::ndarray<>;
using Integers = std::vector<std::int64_t>;
using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

/// These containers name their element types in the generated stub.
template <class... Elements>
using Tuple = nb::typed<nb::tuple, Elements...>;
template <class Element>
using List = nb::typed<nb::list, Element>;
using Dict = nb::typed<nb::dict, nb::str, nb::any>;
using HostResult = nb::ndarray<nb::numpy, double>;

/// The device on which a call runs, and the Python object that owns its stream.
struct Target {
  Device device;
  nb::object stream;  // Held so that the stream outlives the memory allocated on it.
};

/// An array to be returned to Python. It can be constructed without the GIL.
struct Result {
  Result() = default;

  template <class T, int N>
  Result(Array<T, N> array)
      : data(array.data()), type(nb::dtype<T>()), device(array.device()), shape(N) {
    for (int axis = 0; axis < N; ++axis) shape[axis] = array.shape(axis);
    owner = std::make_shared<Array<T, N>>(std::move(array));
  }

  /// Presents a list of cells as an integer array of shape (cells, N).
  template <int N>
  Result(Array<Index<N>, 1> cells)
      : data(cells.data()), type(nb::dtype<std::int64_t>()), device(cells.device()), shape(2, N) {
    shape[0] = cells.size();
    owner = std::make_shared<Array<Index<N>, 1>>(std::move(cells));
  }

  /// Allocates an uninitialised array.
  Result(const Device& result_device, nb::dlpack::dtype element_type, const Integers& sizes);

  void* data = nullptr;
  nb::dlpack::dtype type;
  Device device;
  std::vector<std::size_t> shape;
  std::shared_ptr<void> owner;
};

/// Returns a NumPy array for a CPU result, an object with `__dlpack__` for a GPU result, and None
/// for a default-constructed Result.
nb::object to_python(const Target& target, Result result);

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// Runs `work` without the GIL and converts its Result to a Python array.
template <class Work>
nb::object compute_array(const Target& target, const Work& work) {
  return to_python(target, without_gil([&]() -> Result { return work(); }));
}

/// Returns a progress callback for work that runs without the GIL. It checks for signals at most
/// every 100 ms, and throws after Ctrl-C.
std::function<void(double)> signal_checker();

nb::dlpack::dtype dtype_of(NumberType type);
Integers shape_of(const InputArray& array);

/// Returns the target's device, and throws if the array is on another.
Device device_of(const Target& target, const char* name, const InputArray& array);

AnyView any_view(const Target& target, const char* name, const InputArray& array);
AnyView any_view(const Target& target, const char* name, const std::optional<InputArray>& array);

/// Describes an array of up to three axes on three, adding leading axes of length 1.
detail::Untyped untyped_of(const AnyView& array);

[[noreturn]] void wrong_type(const char* name, const InputArray& array,
                             const std::string& expected);
void require_rank(const char* name, const InputArray& array, int rank);

template <class T>
bool holds(const InputArray& array) {
  return array.dtype() == nb::dtype<T>();
}

template <int N>
Index<N> index_of(const char* name, const Integers& numbers) {
  detail::require(numbers.size() == N, name, " has ", numbers.size(), " numbers; expected ", N);
  Index<N> index;
  for (int axis = 0; axis < N; ++axis) index[axis] = numbers[axis];
  return index;
}

/// Views the array's elements as T, without checking the dtype. They must have the size of T.
template <class T, int N>
View<T, N> bytes_as(const Target& target, const char* name, const InputArray& array) {
  require_rank(name, array, N);
  Index<N> strides;
  for (int axis = 0; axis < N; ++axis) strides[axis] = array.stride(axis);
  return {device_of(target, name, array), static_cast<T*>(const_cast<void*>(array.data())),
          index_of<N>(name, shape_of(array)), strides};
}

std::string name_of(nb::dlpack::dtype type);

template <class T, int N>
View<const T, N> view_of(const Target& target, const char* name, const InputArray& array) {
  if (!holds<T>(array)) wrong_type(name, array, name_of(nb::dtype<T>()));
  return bytes_as<const T, N>(target, name, array);
}

template <class T, int N>
View<T, N> view_of(const Target& target, const char* name, const OutputArray& array) {
  if (!holds<T>(InputArray(array))) wrong_type(name, InputArray(array), name_of(nb::dtype<T>()));
  return bytes_as<T, N>(target, name, InputArray(array));
}

/// A view of real numbers as float or double. It refers to the array itself if that holds T, and
/// otherwise to a converted copy. It is empty if no array is given.
template <class T, int N>
class Reals {
 public:
  Reals(const Target& target, const char* name, const std::optional<InputArray>& array) {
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
void bind_diffusion(nb::module_& module);
void bind_filters(nb::module_& module);
void bind_gridding(nb::module_& module);
void bind_histograms(nb::module_& module);
void bind_imaging(nb::module_& module);
void bind_observations(nb::module_& module);
void bind_rules(nb::module_& module);
void bind_sparse(nb::module_& module);

}  // namespace tilework::python
