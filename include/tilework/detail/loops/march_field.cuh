// The state of one input in the 2.5-D blocked kernel (stencil_march.cuh): ring buffers of planes in
// shared memory, and a queue along z in each thread's registers.
//
// Each fused time step is a level. Level 0 reads the planes that the loader brings in, and each
// later level runs R planes behind the one before, where R is the radius along z. For a star, the
// queue holds only the thread's cells from 2R + 1 planes, and the neighbours within the middle
// plane come from shared memory. For a box, the queue holds the whole window, and there is only one
// level. With several levels, a pointwise input uses its queue only as a delay line, to stay in
// step with the others.
#pragma once

#include "tilework/detail/loops/plane_loader.cuh"

namespace tilework::detail::cuda {

template <class Pass, class Tuning, int K>
class MarchField {
  using T = typename Pass::template InputType<K>;
  static constexpr bool kWindowed = Pass::template Input<K>::kWindowed;
  static constexpr bool kStar = kWindowed && Pass::reach().is_star;
  static constexpr bool kBox = kWindowed && !kStar;
  static constexpr int kZ = Pass::template reach_of_input<K>().z;
  static constexpr int kY = Pass::template reach_of_input<K>().y;
  static constexpr int kX = Pass::template reach_of_input<K>().x;
  static constexpr int kLevels = Tuning::kLevels;
  static constexpr int kRows = Tuning::kRows;
  static_assert(kLevels == 1 || !kBox);

  using Layout = PlaneLayout<T, Tuning::kHeight, Tuning::kWidth, kY, kX, Tuning::kMarginX>;
  static constexpr int kLoadedPlanes = (kStar ? kZ + 1 : 1) + Tuning::kAhead;
  static constexpr int kLevelPlanes = kStar ? kZ + 1 : 0;
  static constexpr int kPlaneCells =
      (kLoadedPlanes + (kLevels - 1) * kLevelPlanes) * Layout::kCells;
  static constexpr int kPlaneBytes = round_up<int>(kPlaneCells * sizeof(T), sizeof(Ragged));

  // The list of ragged cells (see plane_loader.cuh) is built once, and is stored after the planes.
  static constexpr Reach kHalo = Pass::template halo_of_input<K>(kLevels);
  static constexpr int kMaxRagged =
      max_ragged_cells(sizeof(T), Layout::kRows, Tuning::kWidth + 2 * kX, kHalo.y, kHalo.x);

  static constexpr int kDepth = kWindowed ? 2 * kZ + 1 : Pass::reach().z + 1;
  static constexpr int kQueueRow = kBox ? 2 * kX + 1 : 1;
  static constexpr int kQueuePlane = (kBox ? kRows + 2 * kY : kRows) * kQueueRow;
  static constexpr int kNewest = (kDepth - 1) * kQueuePlane;

  // A star's three arms share one short array. With these strides they overlap only at the centre.
  static constexpr int kArmRow = kX + 1;
  static constexpr int kArmPlane = kArmRow * (kY + 1);
  static constexpr int kArms = kStar ? kZ * kArmPlane : 0;

 public:
  static constexpr int kSharedBytes = round_up<int>(kPlaneBytes + kMaxRagged * sizeof(Ragged), 128);

  /// (y, x) is this thread's first cell within the tile. A block-wide barrier must follow.
  __device__ MarchField(const Pass& pass, unsigned char* memory, const TileGeometry& geometry,
                        const Rectangle& written, int y, int x)
      : pass_(pass),
        loader_(detail::get<K>(pass.sources), pass.domain, geometry, written,
                Pass::template halo_of_input<K>(kLevels)),
        memory_(reinterpret_cast<T*>(memory)),
        thread_offset_(Layout::shared_index(y, x)),
        ragged_cells_(loader_.ragged_cells()) {
#pragma unroll 1
    for (int k = static_cast<int>(threadIdx.x); k < ragged_cells_; k += Tuning::kThreads) {
      ragged()[k] = loader_.ragged(k);
    }
    // The rule also runs on cells that are never loaded, and it may use a value as an address.
    // Those cells are therefore filled with a value that the field really holds.
    if (kLevels == 1 && written.area() == Tuning::kHeight * Tuning::kWidth) return;
    const Index<3>& corner = geometry.corner;
    const T valid_value = *detail::get<K>(pass.sources)
                               .at({corner[0], corner[1] + written.top, corner[2] + written.left});
#pragma unroll 4
    for (unsigned k = threadIdx.x; k < kPlaneCells; k += Tuning::kThreads) memory_[k] = valid_value;
    if constexpr (kLevels > 1) {
#pragma unroll
      for (int k = 0; k < kLevels * kDepth * kQueuePlane; ++k)
        queue_[k % kLevels][k / kLevels] = valid_value;
    }
  }

  /// Starts the asynchronous load of the plane that level 0 needs in `iteration`.
  /// `plane(back, loader)` gives the array's plane that is `back` behind that iteration's newest.
  template <class Plane>
  __device__ __forceinline__ void load(unsigned iteration, const Plane& plane) const {
    if constexpr (!kWindowed) {
      if (iteration < 2 * Pass::reach().z) return;
    }
    loader_.load(loaded(iteration), plane(kWindowed ? 0 : Pass::reach().z, loader_), ragged_cells_,
                 [&](int k) { return ragged()[k]; });
  }

  /// Pushes the plane that has just arrived onto level 0's queue.
  __device__ __forceinline__ void fetch(unsigned iteration) {
    const T* plane = loaded(iteration) + thread_offset_;
#pragma unroll
    for (int k = 0; k < kQueuePlane; ++k) {
      const int y = k / kQueueRow - (kBox ? kY : 0);
      const int x = k % kQueueRow - (kBox ? kX : 0);
      queue_[0][(kWindowed ? kNewest : 0) + k] = plane[y * Layout::kPitch + x];
    }
  }

  /// For a star, locates the middle plane and reads the halo rows above and below this thread's
  /// rows.
  __device__ __forceinline__ void start(int level, unsigned iteration) {
    if constexpr (kStar) {
      middle_ =
          (level == 0 ? loaded(iteration + kLoadedPlanes - kZ) : computed(level, iteration + 1)) +
          thread_offset_;
#pragma unroll
      for (int y = -kY; y < kRows + kY; ++y) {
        along_y_[kY + y] =
            0 <= y && y < kRows ? centre_cell(level, y) : middle_[y * Layout::kPitch];
      }
    }
  }

  __device__ __forceinline__ const T& centre_cell(int level, int row) const {
    return queue_[level][kZ * kQueuePlane + (kBox ? (kY + row) * kQueueRow + kX : row)];
  }

  __device__ __forceinline__ auto argument(int level, int row) {
    const T* centre = &centre_cell(level, row);
    if constexpr (kStar) {
      T* arms = &arms_[kArms];
#pragma unroll
      for (int d = -kX; d <= kX; ++d) {
        if (d != 0) arms[d] = middle_[row * Layout::kPitch + d];
      }
#pragma unroll
      for (int d = -kY; d <= kY; ++d) arms[d * kArmRow] = along_y_[kY + row + d];
#pragma unroll
      for (int d = -kZ; d <= kZ; ++d) arms[d * kArmPlane] = centre[d * kQueuePlane];
      return pass_.template argument<K>(arms, kArmPlane, kArmRow);
    } else {
      return pass_.template argument<K>(centre, kQueuePlane, kQueueRow);
    }
  }

  /// Pushes a cell that the previous level has computed onto this level's queue.
  __device__ __forceinline__ void accept(int level, int row, const T& value) {
    queue_[level][kNewest + row] = value;
  }

  /// Writes the accepted cells to shared memory, where other threads see them after the next
  /// barrier.
  __device__ __forceinline__ void publish(int level, unsigned iteration) {
    if constexpr (kStar) {
      T* plane = computed(level, iteration) + thread_offset_;
#pragma unroll
      for (int row = 0; row < kRows; ++row)
        plane[row * Layout::kPitch] = queue_[level][kNewest + row];
    }
  }

  __device__ __forceinline__ void shift(int level) {
#pragma unroll
    for (int k = 0; k < kNewest; ++k) queue_[level][k] = queue_[level][k + kQueuePlane];
  }

  /// Overwrites the queue's plane `to` with its plane `from`. Both count from the middle plane.
  __device__ __forceinline__ void copy_queued(int level, int to, int from) {
    if constexpr (kStar) {
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        T value = queue_[level][(kZ + to) * kRows + row];
#pragma unroll
        for (int d = -kZ; d <= kZ; ++d) {
          const T other = queue_[level][(kZ + d) * kRows + row];
          if (from == d) value = other;
        }
        queue_[level][(kZ + to) * kRows + row] = value;
      }
    }
  }

  /// Overwrites one of this thread's cells with the cell at offset (dy, dx) from it, in the planes
  /// that the previous iteration published.
  __device__ __forceinline__ void copy_published(unsigned iteration, int row, int dy, int dx) {
    if constexpr (kStar) {
#pragma unroll
      for (int level = 1; level < kLevels; ++level) {
        T* cell = computed(level, iteration + kZ) + thread_offset_ + row * Layout::kPitch;
        *cell = cell[dy * Layout::kPitch + dx];
      }
    }
  }

  /// Reloads the queue after copy_published(), because the thread's other rows read those cells
  /// from the queue.
  __device__ __forceinline__ void reread_published(unsigned iteration) {
    if constexpr (kStar) {
#pragma unroll
      for (int level = 1; level < kLevels; ++level) {
        const T* plane = computed(level, iteration + kZ) + thread_offset_;
#pragma unroll
        for (int row = 0; row < kRows; ++row)
          queue_[level][kNewest - kRows + row] = plane[row * Layout::kPitch];
      }
    }
  }

 private:
  __device__ Ragged* ragged() const {
    return reinterpret_cast<Ragged*>(plus_bytes(memory_, kPlaneBytes));
  }

  __device__ T* loaded(unsigned iteration) const {
    return memory_ + iteration % kLoadedPlanes * Layout::kCells;
  }

  __device__ T* computed(int level, unsigned iteration) const {
    return memory_ + (kLoadedPlanes + (level - 1) * kLevelPlanes) * Layout::kCells +
           iteration % max(kLevelPlanes, 1) * Layout::kCells;
  }

  const Pass& pass_;
  PlaneLoader<T, Layout, Tuning::kThreads, (kLevels > 1)> loader_;
  T* memory_;
  int thread_offset_;
  int ragged_cells_;
  Uninitialized<T, kDepth * kQueuePlane> queue_[kLevels];
  const T* middle_ = nullptr;
  Uninitialized<T, kRows + 2 * kY> along_y_;
  Uninitialized<T, 2 * kArms + 1> arms_;
};

}  // namespace tilework::detail::cuda
