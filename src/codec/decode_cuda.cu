// A thread block checks a block, reads its coefficients into the tile with a thread for each group,
// inverts them there, and writes the predictions. The few corrections then overwrite those, in L2.
// The instructions of the inverse and the latency of the entropy coder bound the speed.

#include "codec/piece.hpp"
#include "codec/sequence.cuh"

namespace tilework::detail::codec {
namespace gpu {
namespace {

using wavelet::kSide;
using namespace wavelet::gpu;

template <class T>
struct DecodingTurn {
  Triple shape;
  unsigned number;
  CodedBlock coded;
  std::uint64_t place;
  const std::uint16_t* order;
  Outlet<T> outlet;
};

__device__ float coefficient(Word symbol) { return static_cast<float>(from_symbol(symbol)); }

__device__ TW_INLINE int read_coefficients(Cube /*layout*/, const std::uint16_t* /*order*/,
                                           const Word* words, int length, float* tile) {
  const Brick brick(tile);
  return read_sequence(
      words, length, [&](int k, Word symbol) { *brick.at(k) = coefficient(symbol); },
      [&](int k, const Word* symbols) {
        float four[kFour];
#pragma unroll
        for (int j = 0; j < kFour; ++j) four[j] = coefficient(symbols[j]);
        store_four(four, brick.at(k));
      });
}

__device__ TW_INLINE int read_coefficients(const AnyBlock& layout, const std::uint16_t* order,
                                           const Word* words, int length, float* tile) {
  const auto one = [&, first = thread() * kGroup](int k, Word symbol) {
    const int turn = first + k;
    if (turn < layout.size()) tile[AnyBlock::slot(__ldg(order + turn))] = coefficient(symbol);
  };
  return read_sequence(words, length, one, OneByOne<decltype(one)>{one});
}

// Writes the thread's own values, which are `value(number, slot)`.
template <class T, class Layout, class Value>
__device__ TW_INLINE void put_all(const Layout& layout, const Outlet<T> outlet,
                                  const Value& value) {
  const int slot = Layout::slot(thread());
  if (std::is_same_v<Layout, Cube> && outlet.shape.is_cube() && !outlet.is_whole_numbers) {
    T* next = in_global(outlet.cell({0, warp(), lane()}));
#pragma unroll 16
    for (int z = 0; z < kSide; ++z, next += outlet.strides[0]) {
      *next = value(thread() + z * kThreads, slot + z * kPlanePitch);
    }
    return;
  }
#pragma unroll 2
  for (int number = thread(); number < layout.size(); number += kThreads) {
    outlet.put(layout.position(number), value(number, Layout::slot(number)));
  }
}

// False, in one thread at least, if the block is damaged.
template <class Layout, class T>
__device__ TW_INLINE bool decode_block(const DecodingTurn<T>& turn, float* tile) {
  const Layout layout(turn.shape);
  const CodedBlock coded{in_global(turn.coded.words), turn.coded.length};
  Model<T> model;
  if (!model.read(coded.words, coded.length, layout.size())) return false;
  const Word* body = coded.words + model.words();
  const int length = coded.length - model.words() - exception_words<T>(model.exceptions);
  if (model.coder == Coder::raw) {
    put_all(layout, turn.outlet,
            [&](int number, int /*slot*/) { return read_value<T>(body, number); });
  } else if (model.coder == Coder::flat) {
    put_all(layout, turn.outlet, [&](int /*number*/, int /*slot*/) { return model.origin; });
  } else {
    const float zeros[kFour] = {};
    for (int at = kFour * thread(); at < Layout::slot(layout.size()); at += kFour * kThreads) {
      store_four(zeros, tile + at);
    }
    const int used = read_coefficients(layout, turn.order, body, length, tile);
    if (used == kFailed) return false;
    __syncthreads();
    layout.template transform<wavelet::Direction::inverse>(tile);
    put_all(layout, turn.outlet,
            [&](int /*number*/, int slot) { return model.predicted(tile[slot]); });
    const auto one = [&, first = thread() * kGroup](int k, Word symbol) {
      const int number = first + k;
      if (number >= layout.size()) return;
      const T prediction = model.predicted(tile[Layout::slot(number)]);
      turn.outlet.put(layout.position(number), model.corrected(prediction, symbol));
    };
    const int rest = read_sequence(body + used, length - used, one, OneByOne<decltype(one)>{one});
    if (rest != length - used) return false;
  }
  if (model.exceptions > 0) __syncthreads();
  const Word* positions = body + length;
  TW_ROLLED
  for (int k = thread(); k < model.exceptions; k += kThreads) {
    if (!is_valid_position(positions, k, layout.size())) return false;
    turn.outlet.put(layout.position(read_position(positions, k)),
                    read_value<T>(positions + position_words(model.exceptions), k));
  }
  return true;
}

__device__ bool has_right_checksum(const CodedBlock& coded, std::uint64_t place) {
  if (coded.length == 0) return false;
  const auto stored = read_value<std::uint64_t>(coded.words + coded.length);
  std::uint64_t sum = 0;
#pragma unroll 4
  for (int at = thread(); at < coded.length; at += kThreads) {
    sum += checksum_term(at, __ldg(coded.words + at));
  }
  return place + sum_over_threads(sum).total == stored;
}

template <class T, bool IsShared>
__global__ void __launch_bounds__(kThreads)
    decode_kernel(float* scratch, const __grid_constant__ Decoding<T> job,
                  const __grid_constant__ Orders::Tables orders, Word* damage) {
  const auto describe = [&](unsigned number) {
    const Block block = job.wanted[number];
    return DecodingTurn<T>{block.shape,
                           number,
                           job.locate(number, block.shape.size()),
                           place_term(job.piece.origin, block.begin),
                           orders.of(block.shape),
                           job.outlet(block)};
  };
  take_turns(job.wanted.count(), describe,
             [&](const DecodingTurn<T>& turn, const DecodingTurn<T>& next) {
               if (next.shape.x > 0 && thread() * kGroup < next.coded.length) {
                 prefetch(next.coded.words + thread() * kGroup);
               }
               float* tile = own_tile<IsShared>(scratch);
               const bool is_sound = has_right_checksum(turn.coded, turn.place) &&
                                     (turn.shape.is_cube() ? decode_block<Cube>(turn, tile)
                                                           : decode_block<AnyBlock>(turn, tile));
               if (!is_sound) atomicMax(damage, ~turn.number);
             });
}

}  // namespace
}  // namespace gpu

template <class T>
Word decode_on_gpu(const Decoding<T>& job, const Orders::Tables& orders) {
  const Device& device = job.values.device();
  Array<Word, 1> damage(device, {1});  // With its bits flipped, so that it starts as kNoDamage.
  wavelet::gpu::Tiles(device, job.wanted.count())
      .launch(gpu::decode_kernel<T, true>, gpu::decode_kernel<T, false>, job, orders,
              damage.data());
  return ~to_vector(damage)[0];
}

template Word decode_on_gpu(const Decoding<float>&, const Orders::Tables&);
template Word decode_on_gpu(const Decoding<double>&, const Orders::Tables&);

}  // namespace tilework::detail::codec
