// The method and sizes for one histogram call, as chosen by src/histogram/plan.cpp. A plan does not
// depend on the data, because every method handles colliding keys at run time.
#pragma once

#include <cstddef>
#include <cstdint>

#ifndef __CUDACC_RTC__
#include "tilework/core.hpp"
#endif

namespace tilework::detail::binning {

enum class Method {
  direct,     // On the CPU only: one thread updates the bins directly.
  tables,     // Privatisation: each thread or block fills its own table, and tables are merged.
  partition,  // Radix partition: pairs are first grouped into buckets of bins.
};

/// The properties of a call that its plan depends on. The members from `table_threads` on apply
/// only to a GPU.
struct Workload {
  std::int64_t indices;
  std::int64_t bins;
  int per_index;
  int input_bytes;
  int slot_bytes;

  int table_threads = 0;
  int table_indices = 0;  // Indices that a thread reads per batch.
  int lock_bytes = 0;     // Size of each slot's lock.
  int max_copies = 0;
  bool merges_atomically = false;
  int scatter_pairs = 0;  // Pairs that a thread scatters per batch.
};

/// The layout of the privatised tables, one for each GPU block or CPU thread. The 2^`copy_shift`
/// copies of a bin are adjacent.
struct Tables {
  int count;
  int bins;
  int copy_shift;
  int bytes;  // Size of one table.
};

/// The byte offset of each section of the scratch memory.
struct ScratchMap {
  std::int64_t partials;
  std::int64_t tags;
  std::int64_t counts;
  std::int64_t starts;
  std::int64_t keys;
  std::int64_t values;
  std::int64_t end;
};

struct Plan {
  Method method;
  std::int64_t slice_bins;       // Maximum number of bins in a segment.
  std::int64_t segment_indices;  // Maximum number of indices in a segment.
  Tables tables;
  ScratchMap scratch;

  int queue_length;  // Capacity of each queue in the CPU's partition, in pairs.

  // These members describe the radix partition on a GPU.
  int buckets;
  int bucket_shift;
  Tables bucket_counts;
  int scatter_threads;
  int scatter_bytes;
};

inline constexpr int kCpuBatch = 512;  // Pairs that a CPU thread reads per batch.
inline constexpr int kCpuCopyShift = 2;
inline constexpr int kCpuBuckets = 128;

/// The block size of a GPU kernel that only counts, and the pairs that each of its threads reads
/// per batch.
inline constexpr int kCountThreads = 1024;
inline constexpr int kCountPairs = 16;

/// The number of bins in a GPU table is rounded up to a multiple of this.
inline constexpr int kBinGroup = 32;

inline constexpr int kScratchAlignment = 256;

#ifndef __CUDACC_RTC__
Plan make_plan(const Device& device, const Workload& workload);

/// Scratch memory: the caller's if any is given, and otherwise an allocation from the pool.
class Scratch {
 public:
  Scratch(const Device& device, std::int64_t bytes, const View<std::byte, 1>& given);

  /// The size that a caller must supply to get `bytes` aligned bytes, whatever the start address.
  static std::int64_t bytes_to_give(std::int64_t bytes) {
    return bytes == 0 ? 0 : bytes + kScratchAlignment - 1;
  }

  template <class T>
  T* at(std::int64_t offset) const {
    return reinterpret_cast<T*>(data_ + offset);
  }

 private:
  Buffer buffer_;
  std::byte* data_;
};
#endif

}  // namespace tilework::detail::binning
