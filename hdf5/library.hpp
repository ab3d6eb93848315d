// Run-time lookup of the HDF5 functions that the filter calls, for HDF5 1.10 and later.
//
// One process often has several copies of HDF5, since the wheels of h5py and netCDF4 each bundle
// one. An identifier is valid only in the copy that created it, so functions are looked up in the
// copy that called the filter.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "tilework/core.hpp"

namespace tilework::hdf5 {

using Id = std::int64_t;

/// This is HDF5's H5Z_class2_t.
struct FilterClass {
  int version;
  int id;
  unsigned has_encoder;
  unsigned has_decoder;
  const char* name;
  int (*can_apply)(Id properties, Id type, Id space);
  int (*set_local)(Id properties, Id type, Id space);
  std::size_t (*filter)(unsigned flags, std::size_t count, const unsigned* parameters,
                        std::size_t bytes, std::size_t* capacity, void** buffer);
};

inline constexpr unsigned kReverseFlag = 0x100;
inline constexpr int kIntegerClass = 0;
inline constexpr int kFloatClass = 1;
inline constexpr int kBigEndianOrder = 1;
inline constexpr int kUserFillValue = 2;

class Library {
 public:
  /// `caller` is a code address in the copy of HDF5 to use.
  explicit Library(const void* caller) {
    if (Dl_info info{}; dladdr(caller, &info) != 0) {
      handle_ = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    }
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    if (handle_ != nullptr) dlclose(handle_);
  }

  /// The arguments must have exactly the types that the function takes. A negative result throws.
  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<Result (*)(Arguments...)>(find(name));
    detail::require(function != nullptr, "cannot find ", name, "; writing needs a shared HDF5");
    const Result result = function(arguments...);
    detail::require(result >= 0, name, " failed");
    return result;
  }

  /// Chunks pass between HDF5 and the filter, and a debugging build of HDF5 has its own allocator.
  /// A program that is linked to HDF5 statically may hide it, and is taken to use malloc().
  void* allocate(std::size_t bytes) const {
    const auto own = reinterpret_cast<void* (*)(std::size_t, bool)>(find("H5allocate_memory"));
    return own != nullptr ? own(bytes, false) : std::malloc(bytes);
  }

  void release(void* memory) const {
    if (const auto own = reinterpret_cast<int (*)(void*)>(find("H5free_memory"))) {
      own(memory);
    } else {
      std::free(memory);
    }
  }

  /// Pushes a message onto HDF5's error stack, from which h5py builds its exception.
  void report(const char* message) const {
    using Push = int (*)(Id, const char*, const char*, unsigned, Id, Id, Id, const char*, ...);
    const auto push = reinterpret_cast<Push>(find("H5Epush2"));
    const auto* group = static_cast<const Id*>(find("H5E_ERR_CLS_g"));
    const auto* major = static_cast<const Id*>(find("H5E_PLINE_g"));
    const auto* minor = static_cast<const Id*>(find("H5E_CALLBACK_g"));
    if (push == nullptr || group == nullptr || major == nullptr || minor == nullptr) return;
    push(0, "filter.cpp", "tilework", 0, *group, *major, *minor, "tilework: %s", message);
  }

 private:
  void* find(const char* name) const {
    return dlsym(handle_ != nullptr ? handle_ : RTLD_DEFAULT, name);
  }

  void* handle_ = nullptr;
};

}  // namespace tilework::hdf5
