#include "arrays.hpp"

#include <chrono>

#include "tilework/core/number_types.hpp"
#include "tilework/fft.hpp"

namespace tilework::python {
namespace {

constexpr int kNumberTypes = static_cast<int>(NumberType::float64) + 1;

struct Owner {
  nb::object stream;
  std::shared_ptr<void> memory;  // Declared last, so that it is freed before the stream.
};

Target make_target(int index, std::uintptr_t stream, nb::object stream_owner, int threads) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes a stream as an integer.
  auto* const handle = reinterpret_cast<CUstream_st*>(stream);
  return {index < 0 ? Device::cpu(threads) : Device::cuda(index, handle), std::move(stream_owner)};
}

// Copies a contiguous host array to the target's device.
nb::object upload(const Target& target,
                  const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& array) {
  return compute_array(target, [&] {
    Result result(target.device, array.dtype(), shape_of(InputArray(array)));
    const Index<1> bytes(array.nbytes());
    copy(View(Device::cpu(), static_cast<const std::byte*>(array.data()), bytes),
         {target.device, static_cast<std::byte*>(result.data), bytes});
    return result;
  });
}

// Copies an array of up to three axes to the host, as doubles.
nb::typed<nb::object, HostResult> download(const Target& target, const InputArray& array) {
  return compute_array(target, [&] {
    const AnyView numbers = any_view(target, "the array", array);
    Result result(Device::cpu(), nb::dtype<double>(), numbers.shape());
    auto doubles = Array<double, 1>::uninitialized(target.device, {numbers.size()});
    convert(numbers, doubles.data());
    copy(doubles, {Device::cpu(), static_cast<double*>(result.data), doubles.shape()});
    return result;
  });
}

}  // namespace

Result::Result(const Device& result_device, nb::dlpack::dtype element_type, const Integers& sizes)
    : type(element_type), device(result_device), shape(sizes.begin(), sizes.end()) {
  std::int64_t bytes = type.bits / 8;
  for (const std::int64_t size : sizes) {
    detail::require(size >= 0 && !__builtin_mul_overflow(bytes, size, &bytes), "the shape is ",
                    detail::format_shape(sizes),
                    "; expected no negative size, and under 2^63 bytes");
  }
  const auto buffer = std::make_shared<detail::Buffer>(device, bytes);
  data = buffer->data();
  owner = buffer;
}

nb::object to_python(const Target& target, Result result) {
  if (!result.owner) return nb::none();
  const nb::capsule owner(new Owner{target.stream, std::move(result.owner)},
                          [](void* pointer) noexcept { delete static_cast<Owner*>(pointer); });
  const auto& [data, type, device, shape, moved] = result;
  if (device.is_cpu()) {
    return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, type).cast();
  }
  return nb::ndarray<nb::array_api>(data, shape.size(), shape.data(), owner, nullptr, type,
                                    nb::device::cuda::value, device.index())
      .cast();
}

std::function<void(double)> signal_checker() {
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()](double /*fraction*/) mutable {
    if (Clock::now() - last < std::chrono::milliseconds(100)) return;
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last = Clock::now();
  };
}

nb::dlpack::dtype dtype_of(NumberType type) {
  nb::dlpack::dtype dtype = nb::dtype<bool>();
  if (type == NumberType::boolean) return dtype;
  with_number_type(type, [&]<class T>(T /*type*/) { dtype = nb::dtype<T>(); });
  return dtype;
}

std::string name_of(nb::dlpack::dtype type) {
  constexpr std::array kKinds{"int", "uint", "float", "handle", "bfloat", "complex"};
  if (type == nb::dtype<bool>()) return "bool";
  return detail::concat(type.code < kKinds.size() ? kKinds.at(type.code) : "other", int{type.bits});
}

Integers shape_of(const InputArray& array) {
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}

Device device_of(const Target& target, const char* name, const InputArray& array) {
  const int kind = array.device_type();
  const bool is_cuda = kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value;
  const bool is_cpu = kind == nb::device::cpu::value || kind == nb::device::cuda_host::value;
  if (target.device.is_cpu() ? is_cpu : is_cuda && array.device_id() == target.device.index()) {
    return target.device;
  }
  detail::fail(name, " is on ",
               is_cuda  ? detail::concat("cuda:", array.device_id())
               : is_cpu ? "cpu"
                        : "another device",
               "; expected it on ", target.device);
}

void wrong_type(const char* name, const InputArray& array, const std::string& expected) {
  throw nb::type_error(
      detail::concat(name, " holds ", name_of(array.dtype()), "; expected ", expected).c_str());
}

void require_rank(const char* name, const InputArray& array, int rank) {
  if (std::cmp_equal(array.ndim(), rank)) return;
  detail::fail(name, " has shape ", detail::format_shape(shape_of(array)), "; expected ", rank,
               rank == 1 ? " axis" : " axes");
}

AnyView any_view(const Target& target, const char* name, const InputArray& array) {
  for (int number = 0; number < kNumberTypes; ++number) {
    const auto type = static_cast<NumberType>(number);
    if (array.dtype() != dtype_of(type)) continue;
    return {device_of(target, name, array), type, array.data(), shape_of(array),
            Integers(array.stride_ptr(), array.stride_ptr() + array.ndim())};
  }
  wrong_type(name, array, "booleans, integers, float32 or float64");
}

AnyView any_view(const Target& target, const char* name, const std::optional<InputArray>& array) {
  return array ? any_view(target, name, *array) : AnyView();
}

detail::Untyped untyped_of(const AnyView& array) {
  detail::Untyped padded{array.device(), array.data(), {1, 1, 1}, {}, size_of(array.type())};
  const int rank = static_cast<int>(array.shape().size());
  detail::require(rank <= 3, "an array has ", rank, " axes; expected at most 3");
  for (int axis = 0; axis < rank; ++axis) {
    padded.shape[3 - rank + axis] = array.shape()[axis];
    padded.strides[3 - rank + axis] = array.strides()[axis];
  }
  return padded;
}

void bind_arrays(nb::module_& module) {
  nb::class_<Target>(module, "Target")
      .def(nb::new_(&make_target), "index"_a, "stream"_a, "stream_owner"_a.none(), "threads"_a)
      .def(
          "synchronize", [](const Target& target) { target.device.synchronize(); }, ReleaseGil())
      .def(
          "release_cached_memory",
          [](const Target& target) { target.device.release_cached_memory(); }, ReleaseGil());
  module.def("upload", upload, "target"_a, "array"_a);
  module.def("download", download, "target"_a, "array"_a);
  module.def("why_no_gpu_fft", why_no_gpu_fft);
  module.def("devices", [] {
    std::vector<std::string> names;
    for (const Device& device : Device::all()) names.push_back(detail::concat(device));
    return names;
  });
}

}  // namespace tilework::python
