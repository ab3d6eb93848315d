// The MPI transport, which is the library's only use of MPI. An MPI error aborts every rank, as it
// does by default.

#include "tilework/mpi.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <utility>

#include "core/cuda_runtime.hpp"
#include "tilework/detail/core/arithmetic.hpp"
#include "tilework/detail/core/limits.hpp"

namespace tilework {
namespace detail {
namespace {

// Larger messages are split, because MPI counts are ints.
constexpr std::int64_t kMaxBytes = 1 << 30;

bool says_it_is_gpu_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

// A staging buffer in pinned host memory. Pinning is slow, so transfers reuse the buffer.
class Pinned {
 public:
  std::byte* at_least(const Device& device, std::int64_t bytes) {
    if (bytes > bytes_) {
      data_.reset();
      bytes_ = 0;
      data_ = cuda::allocate_pinned(device, bytes);
      bytes_ = bytes;
    }
    return static_cast<std::byte*>(data_.get());
  }

 private:
  std::shared_ptr<void> data_;
  std::int64_t bytes_ = 0;
};

class MpiTransfer : public Transport::Transfer {
 public:
  /// If `pinned` is null, GPU memory is passed directly to MPI.
  MpiTransfer(MPI_Comm communicator, std::vector<Message> sends, std::vector<Message> receives,
              Pinned* pinned)
      : communicator_(communicator), sends_(std::ssize(sends)), messages_(std::move(sends)) {
    messages_.insert(messages_.end(), receives.begin(), receives.end());
    std::int64_t staged = 0;
    std::int64_t chunks = 0;
    for (const Message& message : messages_) {
      chunks += ceil_div(message.bytes.size(), kMaxBytes);
      if (message.bytes.device().is_cpu()) continue;
      gpu_ = message.bytes.device();
      staged += pinned != nullptr ? message.bytes.size() : 0;
    }
    requests_.reserve(chunks);
    std::byte* next = staged > 0 ? pinned->at_least(gpu_, staged) : nullptr;
    for (const auto& [peer, bytes] : messages_) {
      const bool is_staged = staged > 0 && bytes.device().is_cuda();
      if (is_staged && std::ssize(addresses_) < sends_)
        cuda::copy(gpu_, bytes.data(), next, bytes.size());
      addresses_.push_back(is_staged ? std::exchange(next, next + bytes.size()) : bytes.data());
    }
    gpu_.synchronize();  // MPI does not wait for CUDA streams.
  }

  ~MpiTransfer() override { wait(); }

  void start() override {
    for (std::int64_t k = sends_; k < std::ssize(messages_); ++k) post(k);
    for (std::int64_t k = 0; k < sends_; ++k) post(k);
  }

  void finish() override {
    wait();
    bool has_copied = false;
    for (std::int64_t k = sends_; k < std::ssize(messages_); ++k) {
      const View<std::byte, 1>& bytes = messages_[k].bytes;
      if (addresses_[k] == bytes.data()) continue;
      cuda::copy(gpu_, addresses_[k], bytes.data(), bytes.size());
      has_copied = true;
    }
    if (has_copied) gpu_.synchronize();  // The next transfer uses the same pinned memory.
  }

 private:
  void post(std::int64_t k) {
    const auto& [peer, bytes] = messages_[k];
    for (std::int64_t done = 0; done < bytes.size(); done += kMaxBytes) {
      const auto count = static_cast<int>(min(bytes.size() - done, kMaxBytes));
      MPI_Request* request = &requests_.emplace_back();
      if (k < sends_) {
        MPI_Isend(addresses_[k] + done, count, MPI_BYTE, peer, 0, communicator_, request);
      } else {
        MPI_Irecv(addresses_[k] + done, count, MPI_BYTE, peer, 0, communicator_, request);
      }
    }
  }

  void wait() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  MPI_Comm communicator_;
  std::int64_t sends_;
  std::vector<Message> messages_;      // The sends, followed by the receives.
  std::vector<std::byte*> addresses_;  // The address that MPI uses for each message.
  std::vector<MPI_Request> requests_;
  Device gpu_;
};

class MpiTransport : public Transport {
 public:
  MpiTransport(MPI_Comm communicator, bool is_gpu_aware) : is_gpu_aware_(is_gpu_aware) {
    MPI_Comm_dup(communicator, &communicator_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_, &rank);
    MPI_Comm_size(communicator_, &size);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank_on_node);
    MPI_Comm_size(node, &size_on_node);
    MPI_Comm_free(&node);
    share_cache(size_on_node);
  }

  ~MpiTransport() override {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (has_ended == 0) MPI_Comm_free(&communicator_);
  }

  void all_gather(const void* local, void* all, int bytes) override {
    MPI_Allgather(local, bytes, MPI_BYTE, all, bytes, MPI_BYTE, communicator_);
  }

  std::unique_ptr<Transfer> prepare(std::vector<Message> sends,
                                    std::vector<Message> receives) override {
    return std::make_unique<MpiTransfer>(communicator_, std::move(sends), std::move(receives),
                                         is_gpu_aware_ ? nullptr : &pinned_);
  }

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
  bool is_gpu_aware_;
  Pinned pinned_;
};

}  // namespace
}  // namespace detail

Ranks mpi_ranks(MPI_Comm communicator, const MpiOptions& options) {
  int has_begun = 0;
  MPI_Initialized(&has_begun);
  detail::require(has_begun != 0, "MPI is not initialised; expected a call of MPI_Init first");
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  detail::require(has_ended == 0, "MPI is finalised; expected this call before MPI_Finalize");
  detail::require(communicator != MPI_COMM_NULL, "the communicator is MPI_COMM_NULL");
  int joins_two_groups = 0;
  MPI_Comm_test_inter(communicator, &joins_two_groups);
  detail::require(joins_two_groups == 0, "the communicator joins two groups; expected one group");
  return Ranks(std::make_shared<detail::MpiTransport>(
      communicator, options.is_gpu_aware.value_or(detail::says_it_is_gpu_aware())));
}

}  // namespace tilework
