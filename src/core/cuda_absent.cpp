// Stubs for cuda_runtime.hpp in a build without the CUDA toolkit.

#include "core/cuda_runtime.hpp"
#include "tilework/core/error.hpp"

namespace tilework::detail::cuda {
namespace {

constexpr const char* kReason = "tilework was built without the CUDA toolkit";

}  // namespace

int device_count() { return 0; }
std::string why_unusable(int) { return kReason; }
std::string name(const Device&) { fail(kReason); }
std::int64_t available_memory(const Device&) { fail(kReason); }
int shared_bytes_per_block(const Device&) { fail(kReason); }
int multiprocessors(const Device&) { fail(kReason); }
void synchronize(const Device&) { fail(kReason); }
bool is_capturing(const Device&) { fail(kReason); }
void* allocate(const Device&, std::int64_t) { fail(kReason); }
void deallocate(const Device&, void*) noexcept {}
void release_cached_memory(const Device&) { fail(kReason); }
std::shared_ptr<void> allocate_pinned(const Device&, std::int64_t) { fail(kReason); }
int capability(const Device&) { fail(kReason); }
void* load_library(const Device&, const void*) { fail(kReason); }
const void* library_kernel(void*, const std::string&) { fail(kReason); }
void read_variable(const Device&, void*, const char*, void*, std::size_t) { fail(kReason); }
void launch_untyped(const Device&, const void*, const Blocks&, std::initializer_list<const void*>) {
  fail(kReason);
}
void push_range(const char*) noexcept {}
void pop_range() noexcept {}
void set_zero(const Device&, void*, std::int64_t) { fail(kReason); }
void copy(const Device&, const void*, void*, std::int64_t) { fail(kReason); }

}  // namespace tilework::detail::cuda
