// A thread block checks a block, reads its coefficients into the tile with a thread for each group,
// inverts them there, and writes the predictions. The few corrections then overwrite those, in L2.
// The instructions of the inverse and the latency of the entropy coder bound the speed.

#include "codec/piece.hpp"
#include "codec/sequence.cuh"

namespace tilework::detail::codec {
namespace gpu {
namespace {

using namespace wavelet::gpu;

__device__ TW_INLINE int read_coefficients(Cube /*layout*/, const std::uint16_t* /*order*/,
                                           const Word* words, int length, float* tile) {
  return read_sequence(words, length, [&](int k, Word symbol) {
    tile[brick_slot(k)] = static_cast<float>(from_symbol(symbol));
  });
}

__device__ TW_INLINE int read_coefficients(const AnyBlock& layout, const std::uint16_t* order,
                                           const Word* words, int length, float* tile) {
  return read_sequence(words, length, [&](int k, Word symbol) {
    const int turn = thread() * kGroup + k;
    if (symbol == 0 || turn >= layout.size()) return;
    tile[AnyBlock::slot(__ldg(order + turn))] = static_cast<float>(from_symbol(symbol));
  });
}

template <class T, class Layout, class Value>
__device__ TW_INLINE void put_all(const Layout& layout, const Outlet<T>& outlet,
                                  const Value& value) {
#pragma unroll 4
  for (int first = 0; first < layout.size(); first += kThreads) {
    const int number = first | thread();
    if (number < layout.size()) outlet.put(layout.position(number), value(number));
  }
}

// False, in one thread at least, if the block is damaged.
template <class T, class Layout>
__device__ TW_INLINE bool decode_block(const Layout& layout, const std::uint16_t* order,
                                       const CodedBlock& coded, const Outlet<T>& outlet,
                                       float* tile) {
  Model<T> model;
  if (!model.read(coded.words, coded.length, layout.size())) return false;
  const Word* body = coded.words + model.words();
  const Word* positions = coded.words + coded.length - exception_words<T>(model.exceptions);
  if (model.coder == Coder::raw) {
    put_all(layout, outlet, [&](int number) { return read_value<T>(body, number); });
  } else if (model.coder == Coder::flat) {
    put_all(layout, outlet, [&](int /*number*/) { return model.origin; });
  } else {
    const auto length = static_cast<int>(positions - body);
    const float zeros[4] = {};
    for (int at = 4 * thread(); at < Layout::slot(layout.size()); at += 4 * kThreads) {
      store_four(zeros, tile + at);
    }
    const int used = read_coefficients(layout, order, body, length, tile);
    if (used == kFailed) return false;
    __syncthreads();
    layout.template transform<wavelet::Direction::inverse>(tile);
    const auto predicted = [&](int number) { return model.predicted(tile[Layout::slot(number)]); };
    put_all(layout, outlet, predicted);
    const int rest = read_sequence(body + used, length - used, [&](int k, Word symbol) {
      const int number = thread() * kGroup + k;
      if (symbol == 0 || number >= layout.size()) return;
      outlet.put(layout.position(number), model.corrected(predicted(number), symbol));
    });
    if (rest != length - used) return false;
  }
  if (model.exceptions > 0) __syncthreads();
  for (int k = thread(); k < model.exceptions; k += kThreads) {
    if (!is_valid_position(positions, k, layout.size())) return false;
    outlet.put(layout.position(read_position(positions, k)),
               read_value<T>(positions + position_words(model.exceptions), k));
  }
  return true;
}

__device__ bool has_right_checksum(const CodedBlock& coded, std::uint64_t place) {
  if (coded.length == 0) return false;
  std::uint64_t sum = 0;
#pragma unroll 4
  for (int at = thread(); at < coded.length; at += kThreads) {
    sum += checksum_term(at, coded.words[at]);
  }
  return place + sum_over_threads(sum).total == read_value<std::uint64_t>(coded.words + coded.length);
}

template <class T, bool IsShared>
__global__ void __launch_bounds__(kThreads)
    decode_kernel(float* scratch, const __grid_constant__ Decoding<T> job,
                  const __grid_constant__ Orders::Tables orders, Word* damage) {
  float* tile = own_tile<IsShared>(scratch);
  const auto count = static_cast<unsigned>(job.wanted.count());
  for (unsigned number = blockIdx.x; number < count; number += gridDim.x) {
    const Block block = job.wanted[number];
    const CodedBlock coded = job.locate(number, block.shape.size());
    const bool is_sound =
        has_right_checksum(coded, place_term(job.piece.origin, block.begin)) &&
        (block.shape.is_cube() ? decode_block(Cube(), nullptr, coded, job.outlet(block), tile)
                               : decode_block(AnyBlock(block.shape), orders.of(block.shape), coded,
                                              job.outlet(block), tile));
    if (!is_sound) atomicMax(damage, ~number);
  }
}

}  // namespace
}  // namespace gpu

template <class T>
Word decode_on_gpu(const Decoding<T>& job, const Orders::Tables& orders) {
  const Device& device = job.values.device();
  Array<Word, 1> damage(device, {1});  // With its bits flipped, so that it starts as kNoDamage.
  wavelet::gpu::Tiles(device, job.wanted.count())
      .launch(device, gpu::decode_kernel<T, true>, gpu::decode_kernel<T, false>, job, orders,
              damage.data());
  return ~to_vector(damage)[0];
}

template Word decode_on_gpu(const Decoding<float>&, const Orders::Tables&);
template Word decode_on_gpu(const Decoding<double>&, const Orders::Tables&);

}  // namespace tilework::detail::codec
