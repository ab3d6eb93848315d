// Values whose type has been erased. Nothing here is public.
#pragma once

namespace tilework::detail {

/// A value that somebody else owns, with what is needed to copy it into a struct.
struct Bytes {
  const void* data;
  int size;
  int alignment;

  template <class T>
  static Bytes of(const T& value) {
    return {static_cast<const void*>(&value), sizeof(T), alignof(T)};
  }
};

}  // namespace tilework::detail
