#include <cstring>

#include "core/cuda_runtime.hpp"
#include "core/parallel.hpp"

namespace tilework::detail {
namespace {

using Shape = Index<kMaxCopyRank>;

struct CopyElement {
  ByteView source;
  ByteView target;
  Shape shape;
  std::int64_t bytes;

  TW_FN void operator()(std::int64_t index) const {
    const std::byte* from = source.data;
    std::byte* to = target.data;
    for (int axis = kMaxCopyRank - 1; axis >= 0 && index != 0; --axis) {
      from += index % shape[axis] * source.strides[axis];
      to += index % shape[axis] * target.strides[axis];
      index /= shape[axis];
    }
    memcpy(to, from, bytes);
  }
};

void copy_contiguous(const ByteView& source, const ByteView& target, std::int64_t bytes) {
  if (source.device.is_cpu() && target.device.is_cpu()) {
    std::memcpy(target.data, source.data, bytes);
  } else if (source.device.compatible_with(target.device)) {
    cuda::copy(target.device, source.data, target.data, bytes);
  } else {
    const bool upload = target.device.is_cuda();
    if (upload) source.device.synchronize();
    const Device& queue = upload ? target.device : source.device;
    cuda::copy(queue, source.data, target.data, bytes);
    queue.synchronize();
  }
}

}  // namespace

void copy_elements(const ByteView& source, const ByteView& target, const Shape& shape,
                   std::int64_t element_bytes) {
  const std::int64_t count = Box<kMaxCopyRank>{{}, shape}.size();
  if (count == 0) return;
  if (source.contiguous && target.contiguous) {
    copy_contiguous(source, target, count * element_bytes);
  } else if (source.device.compatible_with(target.device)) {
    parallel_for(target.device, count, CopyElement{source, target, shape, element_bytes});
  } else {
    // Only contiguous memory crosses between devices, so stage a strided side where it lives.
    const Device& device = source.contiguous ? target.device : source.device;
    const Buffer buffer(device, count * element_bytes);
    ByteView staged{device, static_cast<std::byte*>(buffer.data()),
                    contiguous_strides(shape, element_bytes), true};
    for (int axis = 0; axis < kMaxCopyRank; ++axis) staged.strides[axis] *= element_bytes;
    copy_elements(source, staged, shape, element_bytes);
    copy_elements(staged, target, shape, element_bytes);
    device.synchronize();
  }
}

}  // namespace tilework::detail
