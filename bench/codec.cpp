// The wavelet transform and the codec, beside a copy and, on the CPU, zfp.

#include "tilework/codec.hpp"

#include <zfp.h>

#include <memory>
#include <string>

#include "cases.hpp"
#include "tilework/wavelet.hpp"
#include "wavefield.hpp"

namespace tilework::bench {
namespace {

using benchmark::State;

struct Volume {
  std::string suffix;
  Index<3> shape{512, 512, 512};
  double cell = 1;
  double error = 1e-3;  // Of the range.
};

// Making a volume takes the CPU far longer than coding it, so the latest is kept.
template <class T>
const Array<T, 3>& field_of(const Device& device, const Volume& volume) {
  static auto& field = *new Array<T, 3>();  // Never freed: at exit, CUDA may be gone.
  if (field.shape() != volume.shape || !field.device().compatible_with(device)) {
    field = {};
    field = wavefield<T>(device.is_cpu() ? Device::cpu() : device, volume.shape, volume.cell);
  }
  return field;
}

// With the threads of `device`.
template <class T>
View<const T, 3> values_of(const Device& device, const Volume& volume) {
  return {device, field_of<T>(device, volume).data(), volume.shape};
}

template <class T>
void add_volume_copy(const std::string& name, const Device& device, const Volume& volume) {
  add_case(name, device, "copy", [=](State& state) {
    const auto values = values_of<T>(device, volume);
    Array<T, 3> out(device, volume.shape);
    time_calls(state, device,
               [&] { copy_bytes(device, values.data(), out.data(), out.size() * sizeof(T)); });
  });
}

void add_transform(const Device& device, const Volume& volume, bool is_blocks) {
  for (const bool is_forward : {true, false}) {
    const std::string name = (is_forward ? "wavelet/forward" : "wavelet/inverse") + volume.suffix;
    add_volume_copy<float>(name, device, volume);
    add_case(name, device, "tilework", [=](State& state) {
      auto work = to_device(device, values_of<float>(device, volume));
      const View<float, 4> blocks(device, work.data(), {work.size() / 32768, 32, 32, 32});
      const auto run = [&](bool forward) {
        if (is_blocks) return forward ? wavelet_forward(blocks) : wavelet_inverse(blocks);
        forward ? wavelet_forward(work) : wavelet_inverse(work);
      };
      run(is_forward);
      run(!is_forward);
      const double error = largest_error(work, field_of<float>(device, volume));
      detail::require(error < 1e-4, "a round trip is wrong by ", error);
      time_calls(state, device, [&] { run(is_forward); });
    });
  }
}

template <class T>
void time_tilework(State& state, const Device& device, const Volume& volume, bool compresses) {
  const auto values = values_of<T>(device, volume);
  Array<T, 3> decoded(device, volume.shape);
  const detail::PeakMemory peak;
  auto stream = compress(values, relative_error(volume.error));
  const auto bytes = static_cast<double>(values.size() * sizeof(T));
  state.counters["scratch"] = static_cast<double>(peak.bytes() - stream.size()) / bytes;
  state.counters["ratio"] = bytes / static_cast<double>(stream.size());
  decompress(stream, decoded);
  const double error = largest_error(decoded, field_of<T>(device, volume));
  detail::require(error <= compressed_info(stream).error_bound, "a value is wrong by ", error);
  time_calls(state, device, [&] {
    if (compresses) {
      stream = compress(values, relative_error(volume.error));
    } else {
      decompress(stream, decoded);
    }
  });
}

// In its fixed-accuracy mode, on one thread. It is given the absolute bound.
void time_zfp(State& state, const Device& device, const Volume& volume, bool compresses) {
  const Array<float, 3>& values = field_of<float>(device, volume);
  const double bound = compressed_info(compress(values, relative_error(volume.error))).error_bound;
  Array<float, 3> decoded(device, volume.shape);
  const std::unique_ptr<zfp_field, decltype(&zfp_field_free)> field(
      zfp_field_3d(nullptr, zfp_type_float, volume.shape[2], volume.shape[1], volume.shape[0]),
      zfp_field_free);
  const std::unique_ptr<zfp_stream, decltype(&zfp_stream_close)> zfp(zfp_stream_open(nullptr),
                                                                     zfp_stream_close);
  zfp_stream_set_accuracy(zfp.get(), bound);
  Array<std::byte, 1> buffer(device, {zfp_stream_maximum_size(zfp.get(), field.get())});
  const std::unique_ptr<bitstream, decltype(&stream_close)> bits(
      stream_open(buffer.data(), buffer.size()), stream_close);
  zfp_stream_set_bit_stream(zfp.get(), bits.get());
  const auto run = [&](bool forward) {
    zfp_stream_rewind(zfp.get());
    zfp_field_set_pointer(field.get(),
                          forward ? const_cast<float*>(values.data()) : decoded.data());
    return forward ? zfp_compress(zfp.get(), field.get()) : zfp_decompress(zfp.get(), field.get());
  };
  state.counters["ratio"] = static_cast<double>(values.size() * 4) / static_cast<double>(run(true));
  run(false);
  detail::require(largest_error(decoded, values) <= bound, "zfp is not within the bound");
  time_calls(state, device, [&] { run(compresses); });
}

template <class T>
void add_codec(const Device& device, const Volume& volume, bool with_zfp = false) {
  for (const bool compresses : {true, false}) {
    const std::string name = (compresses ? "codec/compress" : "codec/decompress") + volume.suffix;
    add_volume_copy<T>(name, device, volume);
    add_case(name, device, "tilework",
             [=](State& state) { time_tilework<T>(state, device, volume, compresses); });
    if (with_zfp) {
      add_case(name, device, "zfp",
               [=](State& state) { time_zfp(state, device, volume, compresses); });
    }
  }
}

}  // namespace

void add_codec_cases(const Device& device) {
  const Device one = device.is_cpu() ? Device::cpu(1) : device;
  add_transform(one, {""}, true);
  add_transform(one, {"-volume"}, false);
  add_codec<float>(one, {""}, device.is_cpu());
  add_codec<float>(one, {.suffix = "-fine", .error = 1e-5}, device.is_cpu());
  if (device.is_cpu()) {
    add_transform(device, {"-threads"}, true);
    add_codec<float>(device, {"-threads"});
    return;
  }
  add_codec<double>(device, {"-double"});
  add_transform(device, {"-odd", {501, 503, 509}}, false);
  add_codec<float>(device, {"-odd", {501, 503, 509}});
  add_codec<float>(device, {"-2d", {1, 8192, 16384}, 1. / 16});
  add_codec<float>(device, {"-1d", {1, 1, 1 << 27}, 1. / (1 << 18)});
}

}  // namespace tilework::bench
