// A thread block takes a block through every stage in its tile: survey, transform, code, invert and
// correct. The values are read twice, the second time from L2, and instructions bound the speed.
// Blocks wait in slots of scratch until their sizes are summed. A second kernel then moves them.

#include <cub/device/device_scan.cuh>

#include "codec/piece.hpp"
#include "codec/quantiser.hpp"
#include "codec/sequence.cuh"

namespace tilework::detail::codec {
namespace gpu {
namespace {

using wavelet::Direction;
using namespace wavelet::gpu;

constexpr int kMovers = 256;

// Returns the symbols of the thread's group, and leaves what they decode to in the tile.
template <class T>
__device__ TW_INLINE void quantise(Cube /*layout*/, const std::uint16_t* /*order*/,
                                   const Plan<T>& plan, float* tile, Symbols& symbols) {
#pragma unroll
  for (int k = 0; k < kGroup; k += 4) {
    float four[4];
    load_four(tile + brick_slot(k), four);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int count = plan.quantised(four[j]);
      symbols[k + j] = to_symbol(count);
      four[j] = static_cast<float>(count);
    }
    store_four(four, tile + brick_slot(k));
  }
}

template <class T>
__device__ TW_INLINE void quantise(const AnyBlock& layout, const std::uint16_t* order,
                                   const Plan<T>& plan, float* tile, Symbols& symbols) {
  const int count = layout.size() - thread() * kGroup;
#pragma unroll
  for (int k = 0; k < kGroup; k += 8) {
    std::uint16_t numbers[8] = {};
    if (k < count) load_four(reinterpret_cast<const float*>(order + thread() * kGroup + k), numbers);
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      symbols[k + j] = 0;
      if (k + j >= count) continue;
      float& cell = tile[AnyBlock::slot(numbers[j])];
      const int steps = plan.quantised(cell);
      symbols[k + j] = to_symbol(steps);
      cell = static_cast<float>(steps);
    }
  }
}

// The thread's group of a tile that holds symbols in C order.
__device__ TW_INLINE void load_group(Cube /*layout*/, const float* tile, Symbols& symbols) {
#pragma unroll
  for (int k = 0; k < kGroup; k += 4) load_four(tile + Cube::slot(thread() * kGroup) + k, symbols + k);
}

__device__ TW_INLINE void load_group(const AnyBlock& layout, const float* tile, Symbols& symbols) {
  const float* first = tile + AnyBlock::slot(thread() * kGroup);
#pragma unroll
  for (int k = 0; k < kGroup; ++k) {
    symbols[k] = thread() * kGroup + k < layout.size() ? bits_of(first[k]) : 0;
  }
}

template <class T, class Layout>
class BlockEncoder {
 public:
  __device__ BlockEncoder(const View<const T, 3>& values, const T* first, const Layout& layout,
                          float* tile, Word* words)
      : values_(values), first_(first), layout_(layout), tile_(tile), words_(words) {}

  // Returns the number of words, or 0 if the block is to be stored raw.
  __device__ TW_INLINE int encode(const Triple& shape, const std::uint16_t* order,
                                  const Tolerance<T>& tolerance) const {
    const Background<T> background(first_, values_, shape);
    Survey survey;
    each_value([&](int number, T value) {
      tile_[Layout::slot(number)] = survey.add(number, value, background, tolerance);
    });
    const Plan<T> plan(sum_over_threads(survey).total, background, tolerance, layout_.size());
    if (plan.tries_wavelet()) {
      const int length = encode_wavelet(plan, tolerance, order);
      if (length != kFailed) return length;
    }
    if (!plan.can_be_flat()) return 0;
    const Model<T> model = plan.flat();
    Word exceptions = 0;
    if (model.exceptions > 0) {
      each_value([&](int number, T value) {
        const bool is_allowed = tolerance.allows(value, model.origin);
        tile_[Layout::slot(number)] = from_bits<float>(is_allowed ? 0 : Plan<T>::kException);
      });
      __syncthreads();
      Symbols symbols;
      load_group(layout_, tile_, symbols);
      exceptions = take_exceptions(symbols);
    }
    return finish(model, model.exceptions > 0, exceptions, model.words(), plan.flat_words());
  }

 private:
  __device__ T value_at(const Triple& position) const {
    return __ldg(first_ + offset_of(values_, position));
  }

  template <class Use>
  __device__ TW_INLINE void each_value(const Use& use) const {
    wavelet::gpu::each_value(layout_, [&](const Triple& at) { return value_at(at); }, use);
  }

  __device__ TW_INLINE int encode_wavelet(const Plan<T>& plan, const Tolerance<T>& tolerance,
                                          const std::uint16_t* order) const {
    const Model<T> model = plan.wavelet([&](int k) { return value_at(layout_.position(k)); });
    const int room = plan.wavelet_room();
    layout_.template transform<Direction::forward>(tile_);
    __syncthreads();
    Symbols symbols;
    quantise(layout_, order, plan, tile_, symbols);
    int length = model.words();
    const auto writes = [&] {
      const int words = write_sequence(symbols, words_ + length, room - length);
      length += words;
      return words != kFailed;
    };
    if (!writes()) return kFailed;

    layout_.template transform<Direction::inverse>(tile_);
    bool has_exceptions = false;
    each_value([&](int number, T value) {
      float& cell = tile_[Layout::slot(number)];
      const T prediction = model.predicted(cell);
      Word symbol = 0;
      if (!tolerance.allows(value, prediction)) symbol = plan.correction(value, prediction, model);
      has_exceptions |= symbol == Plan<T>::kException;
      cell = from_bits<float>(symbol);
    });
    has_exceptions = __syncthreads_or(has_exceptions) != 0;
    load_group(layout_, tile_, symbols);
    const Word exceptions = has_exceptions ? take_exceptions(symbols) : 0;
    if (!writes()) return kFailed;
    return finish(model, has_exceptions, exceptions, length, room);
  }

  // Returns a bit for each.
  __device__ TW_INLINE static Word take_exceptions(Symbols& symbols) {
    Word exceptions = 0;
#pragma unroll
    for (int k = 0; k < kGroup; ++k) {
      if (symbols[k] != Plan<T>::kException) continue;
      exceptions |= 1U << k;
      symbols[k] = 0;
    }
    return exceptions;
  }

  // Writes the model before `length` words, and the exceptions after them.
  __device__ TW_INLINE int finish(Model<T> model, bool has_exceptions, Word own, int length,
                                  int room) const {
    if (has_exceptions) {
      const auto [up_to, total] = sum_over_threads(count_bits(own));
      if (length + exception_words<T>(total) > room) return kFailed;
      model.exceptions = total;
      auto* positions = reinterpret_cast<std::uint16_t*>(words_ + length);
      if (thread() == 0 && total % 2 != 0) positions[total] = 0;
      for (int k = up_to - count_bits(own); own != 0; own &= own - 1, ++k) {
        const int number = thread() * kGroup + lowest_bit(own);
        positions[k] = static_cast<std::uint16_t>(number);
        write_value(value_at(layout_.position(number)), words_ + length + position_words(total), k);
      }
    }
    if (thread() == 0) model.write(words_);
    return length + exception_words<T>(model.exceptions);
  }

  const View<const T, 3>& values_;
  const T* first_;
  Layout layout_;
  float* tile_;
  Word* words_;
};

template <class T>
__device__ Word* slot_of(Word* slots, const Block& block, const Blocks& blocks) {
  return slots + room_for<T>(cells_before(block, blocks.volume()));
}

template <class T, bool IsShared>
__global__ void __launch_bounds__(kThreads)
    encode_kernel(float* scratch, const __grid_constant__ Encoding<T> job,
                  const __grid_constant__ Orders::Tables orders,
                  const __grid_constant__ Tolerance<T> tolerance, Word* slots, IndexEntry* sizes) {
  float* tile = own_tile<IsShared>(scratch);
  const auto count = static_cast<unsigned>(job.blocks.count());
  for (unsigned number = blockIdx.x; number < count; number += gridDim.x) {
    if (number + gridDim.x < count) prefetch(job.values, job.blocks[number + gridDim.x]);
    const Block block = job.blocks[number];
    const auto encode = [&](const auto& layout, const Triple& shape, const std::uint16_t* order) {
      return BlockEncoder(job.values, &job.values(block.begin), layout, tile,
                          slot_of<T>(slots, block, job.blocks))
          .encode(shape, order, tolerance);
    };
    const int length = block.shape.is_cube()
                           ? encode(Cube(), block.shape, nullptr)
                           : encode(AnyBlock(block.shape), block.shape, orders.of(block.shape));
    if (thread() == 0) {
      const int words = length > 0 ? length : raw_words<T>(block.shape.size());
      sizes[number] = (words + kChecksumWords) * kWordBytes;
    }
  }
}

// A thread block moves a block into the stream, and sums its checksum on the way.
template <class T>
__global__ void __launch_bounds__(kMovers)
    move_kernel(const __grid_constant__ Encoding<T> job, Word* slots, const IndexEntry* ends,
                IndexEntry* index, Word* words) {
  const unsigned number = blockIdx.x;
  const Block block = job.blocks[number];
  const IndexEntry start = number == 0 ? 0 : ends[number - 1];
  const int length = static_cast<int>((ends[number] - start) / kWordBytes) - kChecksumWords;
  Word* __restrict__ to = words + start / kWordBytes;
  std::uint64_t sum = 0;
  const auto put = [&](int at, Word word) {
    to[at] = word;
    sum += checksum_term(at, word);
  };
  if (length < raw_words<T>(block.shape.size())) {
    const Word* from = slot_of<T>(slots, block, job.blocks);
#pragma unroll 4
    for (int at = thread(); at < length; at += kMovers) put(at, __ldg(from + at));
  } else {
    if (thread() == 0) put(0, static_cast<Word>(Coder::raw));
    const AnyBlock layout(block.shape);
    const T* first = &job.values(block.begin);
#pragma unroll 4
    for (int k = thread(); k < layout.size(); k += kMovers) {
      Word parts[kValueWords<T>];
      write_value(__ldg(first + offset_of(job.values, layout.position(k))), parts);
      for (int part = 0; part < kValueWords<T>; ++part) put(raw_words<T>(k) + part, parts[part]);
    }
  }
  __shared__ std::uint64_t of_warps[kMovers / cuda::kWarp];
  sum = sum_up_to_lane(sum);
  if (lane() == cuda::kWarp - 1) of_warps[warp()] = sum;
  __syncthreads();
  if (thread() != 0) return;
  sum = place_term(job.origin, block.begin);
  for (const std::uint64_t part : of_warps) sum += part;
  write_value(sum, to + length);
  index[number] = ends[number];
}

}  // namespace
}  // namespace gpu

template <class T>
Array<std::byte, 1> encode_on_gpu(const Encoding<T>& job, const Orders::Tables& orders, int lead) {
  const Device& device = job.values.device();
  const std::int64_t count = job.blocks.count();
  auto slots = Array<Word, 1>::uninitialized(device, {room_for<T>(job.values.size())});
  auto ends = Array<IndexEntry, 1>::uninitialized(device, {count});
  wavelet::gpu::Tiles(device, count)
      .launch(device, gpu::encode_kernel<T, true>, gpu::encode_kernel<T, false>, job, orders,
              Tolerance<T>(job.bound), slots.data(), ends.data());
  cuda::run_cub(device, "summing the sizes of blocks", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, ends.data(), static_cast<int>(count),
                                         device.stream());
  });
  const IndexEntry bytes = to_vector(ends.view().subview({{count - 1}, {count}}))[0];
  const std::int64_t start = lead + count * kIndexBytes;
  auto stream = Array<std::byte, 1>::uninitialized(device, {start + bytes});
  cuda::launch(device, gpu::move_kernel<T>, count, gpu::kMovers, job, slots.data(), ends.data(),
               reinterpret_cast<IndexEntry*>(stream.data() + lead),
               reinterpret_cast<Word*>(stream.data() + start));
  return stream;
}

template Array<std::byte, 1> encode_on_gpu(const Encoding<float>&, const Orders::Tables&, int);
template Array<std::byte, 1> encode_on_gpu(const Encoding<double>&, const Orders::Tables&, int);

}  // namespace tilework::detail::codec
