// Compressed streams and files.

#include "codec/reseal.hpp"
#include "fuzz/fuzz.hpp"
#include "tilework/jobs.hpp"

namespace tilework::testing {
namespace {

constexpr double kMostValues = 1 << 18;  // More only make each try slower.

template <class T, int N>
void decode(const View<const std::byte, 1>& stream) {
  Box<N> box{{}, decompress<T, N>(stream).shape()};
  for (int axis = 0; axis < N; ++axis) box.begin[axis] = box.end[axis] / 2;
  decompress<T, N>(stream, box);
}

template <class T>
void decode(const View<const std::byte, 1>& stream, std::size_t rank) {
  rank == 1 ? decode<T, 1>(stream) : rank == 2 ? decode<T, 2>(stream) : decode<T, 3>(stream);
}

// The jobs have their own reader of the index, and the only one of SEG-Y headers.
void decode_file(const Bytes& bytes, bool is_segy) {
  const Folder folder;
  DecompressJob job{folder.write("in.twz", bytes), folder / (is_segy ? "out.sgy" : "out.npy")};
  if (bytes.size() % 8 == 0) job.box.assign(3, {.begin = 1});
  decompress_file(Device::cpu(1), job);
}

}  // namespace

void try_input(std::span<const std::byte> input) {
  Bytes bytes(input.begin(), input.end());
  reseal(bytes);  // Otherwise hardly any change would get past a checksum.
  const View<const std::byte, 1> stream(Device::cpu(1), bytes.data(), {bytes.size()});
  const CompressedInfo info = compressed_info(stream);
  double values = 1;
  for (const std::int64_t length : info.shape) values *= static_cast<double>(length);
  if (values > kMostValues) return;
  allowing_errors([&] { decode_file(bytes, info.has_segy_headers); });
  info.type == NumberType::float32 ? decode<float>(stream, info.shape.size())
                                   : decode<double>(stream, info.shape.size());
}

}  // namespace tilework::testing
