// Threads take blocks as they come free. Highway compiles the coders of one block once for each
// instruction set, by including this file again.

#include <atomic>
#include <cfenv>
#include <memory>
#include <numeric>
#include <vector>

#include "codec/block_cpu.hpp"
#include "tilework/core/threads.hpp"
#include "wavelet/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/piece_cpu.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilework::detail::codec::HWY_NAMESPACE {

template <class T>
HWY_FLATTEN int encode_block(BlockEncoder<T>& encoder, const Encoding<T>& job, const Block& block,
                             const Orders::Tables& orders) {
  return encoder.encode(job.values, block, orders.of(block.shape), Tolerance<T>(job.bound));
}

template <class T>
HWY_FLATTEN bool decode_block(BlockDecoder<T>& decoder, const Decoding<T>& job, std::int64_t number,
                              const Orders::Tables& orders) {
  const Block block = job.wanted[number];
  return decoder.decode(job.locate(number, block.shape.size()),
                        place_term(job.piece.origin, block.begin), block.shape,
                        orders.of(block.shape), job.outlet(block));
}

// Highway exports no templates.
BlockCoders block_coders() {
  return {encode_block<float>, encode_block<double>, decode_block<float>, decode_block<double>};
}

}  // namespace tilework::detail::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilework::detail::codec {

HWY_EXPORT(block_coders);

namespace {

// A program that was linked with -ffast-math flushes denormals, and would decode other values.
class DefaultRounding {
 public:
  DefaultRounding() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultRounding(const DefaultRounding&) = delete;
  DefaultRounding& operator=(const DefaultRounding&) = delete;
  ~DefaultRounding() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

// Calls `task(coder, number)` for each block, with a Coder that is the thread's own.
template <class Coder, class Task>
void each_block(const Device& device, const Blocks& blocks, const Task& task) {
  std::vector<std::unique_ptr<Coder>> coders(device.threads());
  run_tasks(device, blocks.count(), [&](std::int64_t number, int thread) {
    if (!coders[thread]) coders[thread] = std::make_unique<Coder>();
    const DefaultRounding rounding;
    task(*coders[thread], number);
  });
}

}  // namespace

template <class T>
Array<std::byte, 1> encode_on_cpu(const Encoding<T>& job, const Orders::Tables& orders, int lead) {
  const Device& device = job.values.device();
  const std::int64_t count = job.blocks.count();
  const auto encode_block = std::get<EncodeBlock<T>>(HWY_DYNAMIC_DISPATCH(block_coders)());

  // Blocks wait in the order that they are finished, so that no more pages are touched than needed.
  auto waiting = Array<Word, 1>::uninitialized(device, {room_for<T>(job.values.size())});
  std::atomic<std::int64_t> used = 0;
  std::vector<CodedBlock> coded(count);
  std::vector<IndexEntry> index(count);
  each_block<BlockEncoder<T>>(device, job.blocks, [&](auto& encoder, std::int64_t number) {
    const Block block = job.blocks[number];
    const int length = encode_block(encoder, job, block, orders);
    if (length > 0) {
      Word* words = waiting.data() + used.fetch_add(length);
      std::copy_n(encoder.words(), length, words);
      coded[number] = {words, length};
    } else {
      coded[number] = {nullptr, raw_words<T>(block.shape.size())};
    }
    index[number] = (coded[number].length + kChecksumWords) * kWordBytes;
  });
  std::inclusive_scan(index.begin(), index.end(), index.begin());

  const std::int64_t start = lead + count * kIndexBytes;
  auto stream = Array<std::byte, 1>::uninitialized(device, {start + index.back()});
  std::memcpy(stream.data() + lead, index.data(), count * kIndexBytes);
  run_tasks(device, count, [&](std::int64_t number, int /*thread*/) {
    const Block block = job.blocks[number];
    const auto [from, length] = coded[number];
    Word* to =
        reinterpret_cast<Word*>(stream.data() + start + index[number]) - kChecksumWords - length;
    if (from != nullptr) {
      std::copy_n(from, length, to);
    } else {
      Model<T>().write(to);
      gather_block(job.values, block, to + 1);
    }
    write_value(place_term(job.origin, block.begin) + checksum(to, length), to + length);
  });
  return stream;
}

template <class T>
Word decode_on_cpu(const Decoding<T>& job, const Orders::Tables& orders) {
  const auto decode_block = std::get<DecodeBlock<T>>(HWY_DYNAMIC_DISPATCH(block_coders)());
  std::atomic<Word> damaged = kNoDamage;
  each_block<BlockDecoder<T>>(job.values.device(), job.wanted, [&](auto& decoder, Word number) {
    Word least = damaged;
    if (least < number || decode_block(decoder, job, number, orders)) return;
    while (number < least && !damaged.compare_exchange_weak(least, number)) {
    }
  });
  return damaged;
}

template Array<std::byte, 1> encode_on_cpu(const Encoding<float>&, const Orders::Tables&, int);
template Array<std::byte, 1> encode_on_cpu(const Encoding<double>&, const Orders::Tables&, int);
template Word decode_on_cpu(const Decoding<float>&, const Orders::Tables&);
template Word decode_on_cpu(const Decoding<double>&, const Orders::Tables&);

}  // namespace tilework::detail::codec
#endif
