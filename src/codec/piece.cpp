#include "codec/piece.hpp"

namespace tilework::detail::codec {

template <class T>
Array<std::byte, 1> encode(const Encoding<T>& job, int lead) {
  const Device& device = job.values.device();
  if (job.values.empty()) return Array<std::byte, 1>::uninitialized(device, {lead});
  const Orders orders(device, job.blocks);
#if TILEWORK_CUDA
  if (device.is_cuda()) return encode_on_gpu(job, orders.tables(), lead);
#endif
  return encode_on_cpu(job, orders.tables(), lead);
}

template <class T>
std::optional<Index<3>> decode(const Decoding<T>& job) {
  const Device& device = job.values.device();
  if (job.values.empty()) return std::nullopt;
  const Orders orders(device, job.wanted);
  const Word damaged = [&] {
#if TILEWORK_CUDA
    if (device.is_cuda()) return decode_on_gpu(job, orders.tables());
#endif
    return decode_on_cpu(job, orders.tables());
  }();
  if (damaged == kNoDamage) return std::nullopt;
  Index<3> begin = job.wanted[damaged].begin;
  for (int axis = 0; axis < 3; ++axis) begin[axis] += job.piece.origin[axis];
  return begin;
}

template Array<std::byte, 1> encode(const Encoding<float>&, int);
template Array<std::byte, 1> encode(const Encoding<double>&, int);
template std::optional<Index<3>> decode(const Decoding<float>&);
template std::optional<Index<3>> decode(const Decoding<double>&);

}  // namespace tilework::detail::codec
