// A thread block takes a block through every stage in its tile: survey, transform, code, invert and
// correct. The values are read twice, the second time from L2, and instructions bound the speed.
// Blocks wait in slots of scratch until their sizes are summed. A second kernel then moves them.

#include "codec/piece.hpp"
#include "codec/quantiser.hpp"
#include "codec/sequence.cuh"
#include "loops/sort.hpp"

namespace tilework::detail::codec {
namespace gpu {
namespace {

using wavelet::Direction;
using namespace wavelet::gpu;

constexpr int kMovers = 256;

template <class T>
struct EncodingTurn {
  const T* first;
  Triple shape;
  unsigned number;
  const std::uint16_t* order;
  Word* words;
  Background<T> background;
};

// What all threads know of a block. It is in shared memory to leave them their registers.
template <class T>
struct Known {
  Exchange exchange;
  Plan<T> plan;
  Model<T> model;
};

// What write_sequence loads from a tile that holds whole-numbered coefficients.
__device__ TW_INLINE auto coefficients(Cube /*layout*/, const std::uint16_t* /*order*/,
                                       float* tile) {
  return [brick = Brick(tile)](int k, Word* symbols) {
    float four[kFour];
    load_four(brick.at(k), four);
#pragma unroll
    for (int j = 0; j < kFour; ++j) symbols[j] = to_symbol(static_cast<int>(four[j]));
  };
}

__device__ TW_INLINE auto coefficients(const AnyBlock& layout, const std::uint16_t* order,
                                       const float* tile) {
  const int first = thread() * kGroup;
  return [tile, own = order + first, count = layout.size() - first](int k, Word* symbols) {
    const ushort4 four = k < count ? __ldg(reinterpret_cast<const ushort4*>(own + k)) : ushort4{};
    const int numbers[kFour] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int j = 0; j < kFour; ++j) {
      symbols[j] =
          k + j < count ? to_symbol(static_cast<int>(tile[AnyBlock::slot(numbers[j])])) : 0;
    }
  };
}

// The same from a tile that holds symbols in C order.
__device__ TW_INLINE auto corrections(Cube /*layout*/, const float* tile) {
  return [own = tile + Cube::slot(thread() * kGroup)](int k, Word* symbols) {
    load_four(own + k, symbols);
  };
}

__device__ TW_INLINE auto corrections(const AnyBlock& layout, const float* tile) {
  const int first = thread() * kGroup;
  return [own = tile + AnyBlock::slot(first), count = layout.size() - first](int k, Word* symbols) {
#pragma unroll
    for (int j = 0; j < kFour; ++j) symbols[j] = k + j < count ? bits_of(own[k + j]) : 0;
  };
}

template <class T, class Layout>
class BlockEncoder {
 public:
  __device__ BlockEncoder(const EncodingTurn<T>& turn, const Index<3>& strides,
                          const Tolerance<T>& tolerance, float* tile)
      : turn_(turn), strides_(strides), tolerance_(tolerance), layout_(turn.shape), tile_(tile) {}

  // Returns the number of words, or 0 if the block is to be stored raw.
  __device__ TW_INLINE int encode(const EncodingTurn<T>& next) const {
    survey();
    if (plan().tries_wavelet()) {
      const int length = encode_wavelet(next);
      if (length != kFailed) return length;
    }
    if (!plan().can_be_flat()) return 0;
    const Model<T> model = plan().flat();
    if (model.exceptions > 0) {
      __syncthreads();
      each_value([&](int /*k*/, float& cell, T value) {
        cell = from_bits<float>(tolerance_.allows(value, model.origin) ? 0 : Plan<T>::kException);
      });
      __syncthreads();
    }
    return finish(model, model.exceptions > 0, model.exceptions > 0 ? take_exceptions() : 0,
                  model.words(), plan().flat_words());
  }

 private:
  __device__ static const Plan<T>& plan() { return spare<Known<T>>().plan; }
  __device__ static const Model<T>& model() { return spare<Known<T>>().model; }

  __device__ T value_at(int number) const {
    return __ldg(turn_.first + offset_of(strides_, layout_.position(number)));
  }

  template <class Use>
  __device__ TW_INLINE void each_value(const Use& use) const {
    each_own(layout_, tile_, turn_.first, strides_, use);
  }

  __device__ TW_INLINE void survey() const {
    const Background<T> background = turn_.background;
    Survey own;
    each_value([&](int /*k*/, float& cell, T value) {
      cell = own.add_ordinary(value, background, tolerance_);
    });
    if (__syncthreads_or(!own.is_ordinary()) != 0) {
      own = {};
      each_value([&](int k, float& cell, T value) {
        cell = own.add(thread() + k * kThreads, value, background, tolerance_);
      });
    }
    const Survey all = sum_over_threads(own).total;
    if (thread() == 0) {
      auto& known = spare<Known<T>>();
      const Plan<T> made(all, background, tolerance_, layout_.size());
      known.plan = made;
      if (made.tries_wavelet()) known.model = made.wavelet([&](int k) { return value_at(k); });
    }
    __syncthreads();
  }

  __device__ TW_INLINE int encode_wavelet(const EncodingTurn<T>& next) const {
    layout_.template transform<Direction::forward>(
        tile_, [&](float coefficient) { return plan().quantised(coefficient); });
    __syncthreads();
    int length = append(coefficients(layout_, turn_.order, tile_), model().words());
    if (length == kFailed) return kFailed;
    __syncthreads();
    layout_.template transform<Direction::inverse>(tile_);
    const bool has_exceptions = __syncthreads_or(find_corrections()) != 0;
    if (next.shape.is_cube()) prefetch_cube(next.first, strides_);
    const Word exceptions = has_exceptions ? take_exceptions() : 0;
    length = append(corrections(layout_, tile_), length);
    if (length == kFailed) return kFailed;
    return finish(model(), has_exceptions, exceptions, length, plan().wavelet_room());
  }

  // Returns the length of the block with the sequence, or kFailed.
  template <class Load>
  __device__ TW_INLINE int append(const Load& load, int length) const {
    const int words =
        write_sequence(load, in_global(turn_.words) + length, plan().wavelet_room() - length);
    return words == kFailed ? kFailed : length + words;
  }

  // Turns the thread's own values in the tile into symbols. Returns whether one is an exception.
  __device__ TW_INLINE bool find_corrections() const {
    const Model<T> own = model();
    Word doubtful = 0;
    each_value([&](int k, float& cell, T value) {
      if (tolerance_.is_close(value, own.predicted(cell))) {
        cell = 0;
      } else {
        doubtful |= 1U << k;
      }
    });
    bool has_exceptions = false;
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int number = thread() + lowest_bit(doubtful) * kThreads;
      float& cell = tile_[Layout::slot(number)];
      const Word symbol = plan().correction(value_at(number), own.predicted(cell), own);
      has_exceptions |= symbol == Plan<T>::kException;
      cell = from_bits<float>(symbol);
    }
    return has_exceptions;
  }

  // Clears those of the thread's group, and returns a bit for each.
  __device__ TW_INLINE Word take_exceptions() const {
    float* cells = tile_ + Layout::slot(thread() * kGroup);
    Word exceptions = 0;
    TW_ROLLED
    for (int k = 0; k < min(layout_.size() - thread() * kGroup, kGroup); ++k) {
      if (bits_of(cells[k]) != Plan<T>::kException) continue;
      exceptions |= 1U << k;
      cells[k] = 0;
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
      Word* words = turn_.words + length;
      auto* positions = reinterpret_cast<std::uint16_t*>(words);
      if (thread() == 0 && total % 2 != 0) positions[total] = 0;
      for (int k = up_to - count_bits(own); own != 0; own &= own - 1, ++k) {
        const int number = thread() * kGroup + lowest_bit(own);
        positions[k] = static_cast<std::uint16_t>(number);
        write_value(value_at(number), words + position_words(total), k);
      }
    }
    if (thread() == 0) model.write(turn_.words);
    return length + exception_words<T>(model.exceptions);
  }

  const EncodingTurn<T>& turn_;
  const Index<3>& strides_;
  const Tolerance<T>& tolerance_;
  Layout layout_;
  float* tile_;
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
  const Index<3>& strides = job.values.strides();
  const auto describe = [&](unsigned number) {
    const Block block = job.blocks[number];
    const T* first = &job.values(block.begin);
    return EncodingTurn<T>{first,
                           block.shape,
                           number,
                           orders.of(block.shape),
                           slot_of<T>(slots, block, job.blocks),
                           {first, strides, block.shape}};
  };
  take_turns(job.blocks.count(), describe,
             [&](const EncodingTurn<T>& turn, const EncodingTurn<T>& next) {
               float* tile = own_tile<IsShared>(scratch);
               const int length =
                   turn.shape.is_cube()
                       ? BlockEncoder<T, Cube>(turn, strides, tolerance, tile).encode(next)
                       : BlockEncoder<T, AnyBlock>(turn, strides, tolerance, tile).encode(next);
               if (thread() == 0) {
                 const int words = length > 0 ? length : raw_words<T>(turn.shape.size());
                 sizes[turn.number] = (words + kChecksumWords) * kWordBytes;
               }
               __syncthreads();
             });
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
      write_value(__ldg(first + offset_of(job.values.strides(), layout.position(k))), parts);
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
      .launch(gpu::encode_kernel<T, true>, gpu::encode_kernel<T, false>, job, orders,
              Tolerance<T>(job.bound), slots.data(), ends.data());
  inclusive_sums(ends);
  const IndexEntry bytes = last_of(ends);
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
