// Device, which selects the CPU or a GPU stream for memory and work.
#pragma once

#include <cstdint>

#ifndef __CUDACC_RTC__
#include <iosfwd>
#include <string>
#include <vector>
#endif

struct CUstream_st;  // What cudaStream_t points to; naming it spares users the CUDA headers.

namespace tilework {

/// Where memory lives and work runs: the CPU with a number of threads, or one GPU with a stream.
/// It is a small value that owns nothing.
class Device {
 public:
  /// The same as cpu().
  Device() = default;

#ifndef __CUDACC_RTC__
  /// `threads` = 0 takes OpenMP's default, which is every core or OMP_NUM_THREADS. A default above
  /// 256 is capped at the number of cores.
  static Device cpu(int threads = 0);

  /// Throws, with the reason, if that GPU cannot be used. The caller still owns the stream, which
  /// must outlive every array and plan made on it.
  static Device cuda(int index = 0, CUstream_st* stream = nullptr);

  /// The first usable GPU, or else the CPU.
  static Device best();

  /// Lists the CPU and then each usable GPU.
  static std::vector<Device> all();

  bool is_cpu() const { return index_ < 0; }
  bool is_cuda() const { return index_ >= 0; }

  /// The GPU's CUDA device index, or -1 for the CPU.
  int index() const { return index_; }
  CUstream_st* stream() const { return stream_; }

  /// The number of CPU threads that work on the host uses.
  int threads() const;

  /// Returns "cpu" or "cuda".
  std::string kind() const { return is_cpu() ? "cpu" : "cuda"; }

  /// A human-readable description, such as "NVIDIA H100 80GB HBM3" or "8 threads, AVX2".
  std::string description() const;

  /// The number of bytes that could be allocated. On a GPU this is the free memory. On the CPU it
  /// is the smallest of the machine's memory, this process's limit and its control group's limit.
  std::int64_t available_memory() const;

  /// Waits for the work queued on the stream.
  void synchronize() const;

  /// Freed GPU memory stays in tilework's pool so that repeated calls allocate nothing. This
  /// returns it to the driver, for other libraries to use.
  void release_cached_memory() const;

  /// Whether one call may mix arrays of the two devices. Both must be the CPU, or the same GPU and
  /// stream.
  bool compatible_with(const Device& other) const {
    return index_ == other.index_ && stream_ == other.stream_;
  }
#endif

 private:
  int index_ = -1;
  int threads_ = 0;
  CUstream_st* stream_ = nullptr;
};

#ifndef __CUDACC_RTC__
/// Prints "cpu", "cuda:0", or the latter with its stream.
std::ostream& operator<<(std::ostream& out, const Device& device);
#endif

}  // namespace tilework
