// Loads a rectangle of one plane of a field into shared memory. From compute capability 8.0 it uses
// asynchronous copies (cp.async), which do not pass through registers.
//
// Most of the rectangle is regular: the tile's columns, where they lie inside the array. Each
// thread copies one column of that part, 16 bytes wide if the rows are so aligned and one cell wide
// if not, so loads coalesce. The other cells are called ragged, and are located one at a time. They
// are the halo on either side, the cells beyond a boundary, and the end of a row that does not fill
// 16 bytes.
//
// Wide copies bypass L1. If a warp's first copy does not start on a 32-byte sector boundary, every
// sector is fetched from L2 twice. That is why a thin halo is not simply loaded with the tile's
// rows.
#pragma once

#include "tilework/detail/loops/plane_layout.hpp"
#include "tilework/detail/loops/tile_origin.cuh"

namespace tilework::detail::cuda {

template <class T>
inline constexpr int kWideCells = wide_cells(sizeof(T));

/// Starts to copy `Cells` cells to `to[shared_index]`. `Cells` is 1, or kWideCells for an aligned
/// copy.
template <int Cells, class T>
__device__ __forceinline__ void copy_async(T* to, int shared_index, const T* from) {
#if __CUDA_ARCH__ >= 800
  constexpr int kCopyBytes = Cells > 1 ? kWideBytes : min<int>(alignof(T), kWideBytes);
  if constexpr (kCopyBytes >= 4) {
    const auto address =
        static_cast<unsigned>(__cvta_generic_to_shared(to)) + shared_index * int{sizeof(T)};
#pragma unroll
    for (int byte = 0; byte < Cells * int{sizeof(T)}; byte += kCopyBytes) {
      const char* chunk = reinterpret_cast<const char*>(from) + byte;
      if constexpr (kCopyBytes == kWideBytes) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address + byte), "l"(chunk));
      } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address + byte), "l"(chunk),
                     "n"(kCopyBytes));
      }
    }
    return;
  }
#endif
  using Chunk = std::conditional_t<(Cells > 1), int4, T>;
  *reinterpret_cast<Chunk*>(to + shared_index) = *reinterpret_cast<const Chunk*>(from);
}

/// Closes the group of this thread's asynchronous copies that have been started.
__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

/// Waits until at most the latest `Groups` groups of this thread's copies are still in flight.
template <int Groups>
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Groups) : "memory");
#endif
}

template <class T>
__device__ __forceinline__ T* plus_bytes(T* pointer, std::int64_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  return reinterpret_cast<T*>(reinterpret_cast<Byte*>(pointer) + bytes);
}

/// A ragged cell, packed into one word. From the low bits up, it has the cell's index in shared
/// memory, whether its value is negated, and its offset within the array's plane.
class Ragged {
 public:
  // The offset that marks a cell beyond a constant boundary.
  static constexpr std::int64_t kConstant = -(std::int64_t{1} << 44);

  __device__ Ragged(int shared_index, std::int64_t offset, bool is_negated = false)
      : bits_(offset * (2 * kSign) + (is_negated ? kSign : 0) + shared_index) {}
  __device__ int shared_index() const { return static_cast<int>(bits_) & (kSign - 1); }
  __device__ bool is_negated() const { return (static_cast<int>(bits_) & kSign) != 0; }
  __device__ std::int64_t offset() const { return bits_ >> (kIndexBits + 1); }

 private:
  static constexpr int kIndexBits = 18;
  static constexpr int kSign = 1 << kIndexBits;
  std::int64_t bits_;
};

/// `IsPlain` promises that each axis has one boundary condition, which is not odd. The code for the
/// others would slow a fused kernel by a tenth, even where it never runs.
template <class T, class Layout, int Threads, bool IsPlain = false>
class PlaneLoader {
  static constexpr bool kMayNegate = kHasSign<T> && !IsPlain;

 public:
  /// Prepares to load the cells within `halo` of `written`. It may also load other cells within
  /// `halo` of the updated box, but none further away, as those may be uninitialised.
  __device__ PlaneLoader(const Source<T>& source, const Domain& domain,
                         const TileGeometry& geometry, const Rectangle& written, const Reach& halo)
      : source_(source), domain_(domain), geometry_(geometry) {
    constexpr int kWide = kWideCells<T>;
    const Index<3>& strides = source.strides;
    const T* corner = source.at({0, geometry.corner[1], geometry.corner[2]});
    wide_ = kWide > 1 && strides[2] == 1 && ((strides[0] | strides[1]) & (kWide - 1)) == 0 &&
            reinterpret_cast<std::uintptr_t>(corner) % kWideBytes == 0;
    const int spare = wide_ ? kWide - 1 : 0;
    const int lead = wide_ ? Layout::kLead : 0;
    const Rectangle needed = written.grown(halo.y, halo.x);
    Rectangle regular = geometry.updated.grown(halo.y, halo.x)
                            .within(geometry.array)
                            .within({needed.top, needed.bottom, wide_ ? -lead : max(needed.left, 0),
                                     min((needed.right + spare) & ~spare, Layout::kWidth + lead)});
    regular.left = (regular.left + spare) & ~spare;
    regular.right = max(regular.right & ~spare, regular.left);
    frame_ = {needed, regular.within(needed)};
    if (wide_) {
      claim<kWide>(regular, corner);
    } else {
      claim<1>(regular, corner);
    }
  }

  __device__ int ragged_cells() const { return frame_.size(); }

  __device__ Ragged ragged(int k) const { return located(frame_.cell(k)); }

  /// Applies the boundary conditions along z.
  __device__ Supplier plane_at(std::int64_t z) const { return supplier_on(0, z); }

  /// Starts to fill `plane` with a plane of the array, locating the ragged cells on the fly.
  __device__ __forceinline__ void load(T* plane, const Supplier& z) const {
    load(plane, z, ragged_cells(), [&](int k) { return ragged(k); });
  }

  /// Starts to fill `plane` with a plane of the array, or with the boundary constant. `find(k)`
  /// must return ragged(k) for each k that this thread handles.
  template <class Find>
  __device__ __forceinline__ void load(T* plane, const Supplier& z, int ragged_cells,
                                       const Find& find) const {
    if (z.cell < 0) {
#pragma unroll 1
      for (int k = static_cast<int>(threadIdx.x); k < Layout::kCells; k += Threads)
        plane[k] = source_.outside;
      return;
    }
    const std::int64_t offset = z.cell * source_.strides[0];
    const bool is_negated = kMayNegate && z.is_negated;
    if (is_negated) {
      load_negated(plane, offset);
    } else if (wide_) {
      load_regular<kWideCells<T>>(plane + to_, from_ + offset);
    } else {
      load_regular<1>(plane + to_, from_ + offset);
    }
#pragma unroll 1
    for (int k = static_cast<int>(threadIdx.x); k < ragged_cells; k += Threads) {
      const Ragged cell = find(k);
      const T* from = source_.data + (offset + cell.offset());
      if (cell.offset() == Ragged::kConstant) {
        plane[cell.shared_index()] = source_.outside;
      } else if (kMayNegate && cell.is_negated() != is_negated) {
        plane[cell.shared_index()] = negated_if(true, *from);
      } else {
        copy_async<1>(plane, cell.shared_index(), from);
      }
    }
  }

 private:
  __device__ Supplier supplier_on(int axis, std::int64_t position) const {
    const Faces& faces = source_.boundary[axis];
    const Supplier supplier =
        supplier_of(position, domain_.shape[axis], IsPlain ? Faces(faces.low) : faces);
    return {supplier.cell, kMayNegate && supplier.is_negated};
  }

  __device__ Ragged located(const int2& at) const {
    Supplier y{geometry_.corner[1] + at.y, false};
    Supplier x{geometry_.corner[2] + at.x, false};
    if (!geometry_.array.contains(at.y, at.x)) {
      y = supplier_on(1, y.cell);
      x = supplier_on(2, x.cell);
      if (y.cell < 0 || x.cell < 0) return {Layout::shared_index(at.y, at.x), Ragged::kConstant};
    }
    return {Layout::shared_index(at.y, at.x),
            y.cell * source_.strides[1] + x.cell * source_.strides[2],
            y.is_negated != x.is_negated};
  }

  // Loads this thread's regular cells of a plane beyond an odd boundary, through registers.
  __device__ __forceinline__ void load_negated(T* plane, std::int64_t offset) const {
    const int cells = wide_ ? kWideCells<T> : 1;
    const int step = cells * (wide_ ? kAcross<kWideCells<T>> : kAcross<1>);
    const int down = wide_ ? kDown<kWideCells<T>> : kDown<1>;
#pragma unroll 1
    for (int row = 0; row < rows_; row += down) {
#pragma unroll 1
      for (int x = 0; x < columns_; x += (x + 1) % cells == 0 ? step - cells + 1 : 1) {
        plane[to_ + row * Layout::kPitch + x] =
            negated_if(true, from_[offset + row * source_.strides[1] + x * source_.strides[2]]);
      }
    }
  }

  // The arrangement of threads over the regular part, when each copies `Cells` cells at once.
  template <int Cells>
  static constexpr int kSpan = Layout::kWidth + (Cells > 1 ? 2 * Layout::kLead : 0);
  template <int Cells>
  static constexpr int kAcross = min(kSpan<Cells> / Cells, Threads);
  template <int Cells>
  static constexpr int kDown = Threads / kAcross<Cells>;

  template <int Cells>
  __device__ void claim(const Rectangle& regular, const T* corner) {
    const int down = static_cast<int>(threadIdx.x / kAcross<Cells>);
    const int row = regular.top + down;
    const int column = regular.left + static_cast<int>(threadIdx.x % kAcross<Cells>) * Cells;
    to_ = Layout::shared_index(row, column);
    from_ = corner + (row * source_.strides[1] + column * source_.strides[2]);
    rows_ = down < kDown<Cells> && column < regular.right ? regular.bottom - row : 0;
    columns_ = rows_ > 0 ? regular.right - column : 0;
  }

  template <int Cells>
  __device__ __forceinline__ void load_regular(T* to, const T* from) const {
    constexpr int kStep = kAcross<Cells> * Cells;
    constexpr int kSize = sizeof(T);
    const std::int64_t down = source_.strides[1] * (kDown<Cells> * kSize);
    const std::int64_t across = (Cells > 1 ? 1 : source_.strides[2]) * (kStep * kSize);
    if constexpr (Layout::kRows == 1) {
#pragma unroll
      for (int column = 0; column < kSpan<Cells>;
           column += kStep, from = plus_bytes(from, across)) {
        if (column < columns_) copy_async<Cells>(to, column, from);
      }
    } else {
#pragma unroll 1
      for (int column = 0; column < kSpan<Cells>;
           column += kStep, from = plus_bytes(from, across)) {
        if (column > 0 && column >= columns_) break;
        const T* cell = from;
#pragma unroll(min(ceil_div(Layout::kRows, kDown<Cells>), 20))
        for (int row = 0; row < Layout::kRows; row += kDown<Cells>, cell = plus_bytes(cell, down)) {
          if (row < rows_) copy_async<Cells>(to, row * Layout::kPitch + column, cell);
        }
      }
    }
  }

  const Source<T>& source_;
  const Domain& domain_;
  TileGeometry geometry_;
  Frame frame_{};
  bool wide_;
  const T* from_ = nullptr;  // This thread's first regular cell, in plane 0 of the array.
  int to_ = 0;
  int rows_ = 0;  // Rows and columns from that cell to the ends of the regular part.
  int columns_ = 0;
};

}  // namespace tilework::detail::cuda
