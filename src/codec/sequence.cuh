// A thread block writes or reads a sequence, with a thread for each group. One prefix sum tells
// every group where its bits are.
#pragma once

#include "codec/groups.hpp"
#include "codec/order.hpp"
#include "wavelet/tile.cuh"

namespace tilework::detail::codec::gpu {

using wavelet::gpu::kThreads;
using wavelet::gpu::lane;
using wavelet::gpu::thread;
using wavelet::gpu::warp;

/// What the threads pass to each other, in the spare shared memory.
struct Exchange {
  uint4 of_warps[cuda::kWarp];
  uint4 up_to_warps[cuda::kWarp];
  int unary_starts[kMostGroups + 1];
};

__device__ inline Exchange& exchange() { return wavelet::gpu::spare<Exchange>(); }

template <class T>
__device__ T sum_up_to_lane(T value) {
#pragma unroll
  for (int apart = 1; apart < cuda::kWarp; apart *= 2) {
    Word words[sizeof(T) / sizeof(Word)];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (Word& word : words) word = __shfl_up_sync(cuda::kAllLanes, word, apart);
    T below;
    memcpy(static_cast<void*>(&below), words, sizeof(T));
    if (lane() >= apart) value = below + value;
  }
  return value;
}

template <class T>
struct Sums {
  T up_to;  // With the thread's own.
  T total;
};

/// By T's `+`, over all threads. It is a barrier too.
template <class T>
__device__ Sums<T> sum_over_threads(T value) {
  static_assert(sizeof(T) <= sizeof(uint4));
  T* of_warps = reinterpret_cast<T*>(exchange().of_warps);
  T* up_to_warps = reinterpret_cast<T*>(exchange().up_to_warps);
  value = sum_up_to_lane(value);
  if (lane() == cuda::kWarp - 1) of_warps[warp()] = value;
  __syncthreads();
  if (warp() == 0) up_to_warps[lane()] = sum_up_to_lane(of_warps[lane()]);
  __syncthreads();
  return {warp() == 0 ? value : up_to_warps[warp() - 1] + value, up_to_warps[cuda::kWarp - 1]};
}

/// What groups take of a sequence. Two counts share each word of the sum.
struct Taken {
  Word fixed_and_groups;
  Word unary;
  Word sets;
  Word kinds;

  static constexpr int kFixedBits = 20;
  __device__ int fixed() const { return static_cast<int>(fixed_and_groups & low_bits(kFixedBits)); }
  __device__ int groups() const { return static_cast<int>(fixed_and_groups >> kFixedBits); }

  __device__ static Taken by(int kind, bool is_counted, int unary) {
    return {static_cast<Word>(fixed_bits(kind) | int{is_counted} << kFixedBits),
            static_cast<Word>(unary), Word{kind > 0} << warp(), kind > 0 ? 1U << (kind - 1) : 0};
  }

  __device__ Taken operator+(const Taken& other) const {
    return {fixed_and_groups + other.fixed_and_groups, unary + other.unary, sets | other.sets,
            kinds | other.kinds};
  }
};

/// `load(k, four)` gives the symbols of the thread's group from `k` on. They are loaded for each
/// use, the last time after a barrier: registers would not hold them. Returns the words written, or
/// kFailed.
template <class Load>
__device__ TW_INLINE int write_sequence(const Load& load, Word* words, int room) {
  const auto each = [&](const auto& visit) {
#pragma unroll 2
    for (int k = 0; k < kGroup; k += kFour) {
      Word four[kFour];
      load(k, four);
#pragma unroll
      for (int j = 0; j < kFour; ++j) visit(k + j, four[j]);
    }
  };
  const GroupCode code = choose_code(each);

  const auto [up_to, total] =
      sum_over_threads(Taken::by(code.kind, code.kind > 0, code.unary_bits));
  if (room < 1) return kFailed;
  if (total.sets == 0) {
    if (thread() == 0) words[0] = 0;
    return 1;
  }
  const auto head = SequenceHead::of(total.sets, total.kinds, static_cast<int>(total.unary));
  const int length = head.end(total.groups(), total.fixed());
  if (length > room) return kFailed;
  const Word mask = __ballot_sync(cuda::kAllLanes, code.kind > 0);
  if (thread() == 0) head.write(words);
  if (lane() == 0 && mask != 0) words[head.mask_at(warp())] = mask;
  TW_ROLLED
  for (int at = head.kinds_at() + thread(); at < length; at += kThreads) words[at] = 0;
  __syncthreads();
  if (code.kind == 0) return length;

  BitWriter kinds(words + head.kinds_at(), (up_to.groups() - 1) * head.kind_bits);
  kinds.put(code.kind - head.least_kind, head.kind_bits);
  kinds.flush();
  BitWriter fixed(words + head.fixed_at(total.groups()), up_to.fixed() - fixed_bits(code.kind));
  BitWriter unary(words + head.unary_at(total.groups()),
                  static_cast<int>(up_to.unary) - code.unary_bits);
  write_group(each, code, fixed, unary);
  fixed.flush();
  unary.flush();
  return length;
}

/// Calls read_group for the thread's group, after a barrier. Returns the words read, or kFailed.
template <class One, class Four>
__device__ TW_INLINE int read_sequence(const Word* words, int length, const One& one,
                                       const Four& four) {
  if (length < 1) return kFailed;
  if (words[0] == 0) return 1;
  const auto head = SequenceHead::read(words);
  if (!head.is_valid() || head.kinds_at() > length) return kFailed;
  const Word lanes_mask = (head.sets >> lane() & 1) != 0 ? words[head.mask_at(lane())] : 0;
  const int up_to_set = sum_up_to_lane(count_bits(lanes_mask));
  const int groups = __shfl_sync(cuda::kAllLanes, up_to_set, cuda::kWarp - 1);
  if (head.fixed_at(groups) > length) return kFailed;
  const Word later = __shfl_sync(cuda::kAllLanes, lanes_mask, warp()) >> lane();
  const int turn = __shfl_sync(cuda::kAllLanes, up_to_set, warp()) - count_bits(later);
  int kind = 0;
  if ((later & 1) != 0) {
    BitReader kinds(words + head.kinds_at(), turn * head.kind_bits);
    kind = head.least_kind + static_cast<int>(kinds.take(head.kind_bits));
  }

  // A Rice group's unary bits start after 32 ones for each such group before it. Each thread counts
  // the ones in a share of those words, and then marks every 32nd.
  const Word* unary_words = words + head.unary_at(groups);
  const int share = ceil_div(head.unary_words, kThreads);
  const int begin = thread() * share;
  const int end = min(begin + share, head.unary_words);
  int ones = 0;
  TW_ROLLED
  for (int at = begin; at < end; ++at) ones += count_bits(unary_words[at]);
  if (__syncthreads_or(kind > kMostKind) != 0) return kFailed;
  const auto [up_to, total] = sum_over_threads(Taken::by(kind, kind >= kFirstRice, ones));
  const int used = head.end(groups, total.fixed());
  if (used > length || total.unary != static_cast<Word>(total.groups() * kGroup)) return kFailed;
  int* starts = exchange().unary_starts;
  if (thread() == 0) starts[0] = 0;
  TW_ROLLED
  for (int at = begin, before = static_cast<int>(up_to.unary) - ones; at < end; ++at) {
    const Word word = unary_words[at];
    const int wanted = kGroup - before % kGroup;
    if (count_bits(word) >= wanted) {
      starts[before / kGroup + 1] = at * kWordBits + static_cast<int>(__fns(word, 0, wanted)) + 1;
    }
    before += count_bits(word);
  }
  __syncthreads();
  if (kind == 0) return used;

  BitReader fixed(words + head.fixed_at(groups), up_to.fixed() - fixed_bits(kind));
  UnaryReader unary(unary_words, kind >= kFirstRice ? starts[up_to.groups() - 1] : 0);
  read_group(kind, fixed, unary, one, four);
  return used;
}

/// The coefficients of the thread's group, in the tile of a cube.
class Brick {
 public:
  __device__ explicit Brick(float* tile)
      : first_(tile + wavelet::gpu::Cube::slot(brick_start(thread()))) {}

  __device__ float* at(int k) const {
    using namespace wavelet::gpu;
    return first_ + (k >> 4) * kPlanePitch + (k >> 2 & 3) * kRowPitch + (k & 3);
  }

 private:
  float* first_;
};

}  // namespace tilework::detail::codec::gpu
