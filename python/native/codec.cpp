#include "tilework/codec.hpp"

#include "arrays.hpp"
#include "tilework/wavelet.hpp"

namespace tilework::python {
namespace {

template <int N>
Result transform_in(const Target& target, const Given& volume, const std::optional<Writable>& out,
                    bool is_forward) {
  const View<const float, N> from = view_of<float, N>(target, "volume", volume);
  Array<float, N> own = out ? Array<float, N>() : to_device(target.device, from);
  const View<float, N> to = out ? view_of<float, N>(target, "out", *out) : own.view();
  if (out &&
      (to.data() != from.data() || to.strides() != from.strides() || to.shape() != from.shape())) {
    copy(to_device(target.device, from), to);  // They might overlap.
  }
  is_forward ? wavelet_forward(to) : wavelet_inverse(to);
  return out ? Result() : Result(std::move(own));
}

nb::object transform(const Target& target, const Given& volume, const std::optional<Writable>& out,
                     bool is_forward) {
  return computed(target, [&] {
    return (volume.ndim() == 4 ? transform_in<4> : transform_in<3>)(target, volume, out,
                                                                    is_forward);
  });
}

nb::object compress_array(const Target& target, const Given& array, double bound,
                          bool is_relative) {
  return computed(target, [&] {
    if (!holds<float>(array) && !holds<double>(array))
      wrong_type("array", array, "float32 or float64");
    auto stream = std::make_shared<Array<std::byte, 1>>(
        compress(any_view(target, "array", array), {bound, is_relative}));
    Result result;
    result.data = stream->data();
    result.type = nb::dtype<std::uint8_t>();
    result.on = target.device;
    result.shape = {static_cast<std::size_t>(stream->size())};
    result.owner = stream;
    return result;
  });
}

View<const std::byte, 1> stream_in(const Target& target, const Given& data) {
  if (!holds<std::uint8_t>(data)) wrong_type("data", data, "bytes, or uint8");
  return bytes_as<const std::byte, 1>(target, "data", data);
}

// The shape, whether it is of doubles, and the bound.
nb::tuple describe(const Target& target, const Given& data) {
  const CompressedInfo info = without_gil([&] { return compressed_info(stream_in(target, data)); });
  return nb::make_tuple(info.shape, info.type == NumberType::float64, info.error_bound);
}

template <class T, int N>
Result decompress_as(const View<const std::byte, 1>& stream, const Numbers& begin,
                     const Numbers& end) {
  return decompress<T, N>(stream, {index_of<N>("the box", begin), index_of<N>("the box", end)});
}

// From one device, which may be the CPU, to the target.
nb::object decompress_box(const Target& target, const Target& source, const Given& data,
                          bool is_double, const Numbers& begin, const Numbers& end) {
  return computed(target, [&] {
    View<const std::byte, 1> stream = stream_in(source, data);
    const bool moves = !source.device.compatible_with(target.device);
    const Array<std::byte, 1> moved =
        moves ? to_device(target.device, stream) : Array<std::byte, 1>();
    if (moves) stream = moved;
    return in_precision(is_double, [&]<class T>(T /*type*/) {
      const std::size_t rank = begin.size();
      return (rank == 1   ? decompress_as<T, 1>
              : rank == 2 ? decompress_as<T, 2>
                          : decompress_as<T, 3>)(stream, begin, end);
    });
  });
}

}  // namespace

void bind_codec(nb::module_& module) {
  module.def("wavelet", transform, nb::arg(), nb::arg(), nb::arg().none().noconvert(), nb::arg());
  module.def("compress", compress_array);
  module.def("compressed_info", describe);
  module.def("decompress", decompress_box);
}

}  // namespace tilework::python
