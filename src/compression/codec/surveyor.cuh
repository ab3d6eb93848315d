// The GPU encoder's first pass. A thread block gathers a block's statistics (Survey), derives its
// coding parameters (Plan), and starts the selection of its coder (Course).
#pragma once

#include "compression/codec/encoder_state.cuh"

namespace tilework::detail::codec::gpu {

template <class T, bool IsShared>
class Surveyor : EncoderState<T, IsShared> {
  using Base = EncoderState<T, IsShared>;
  using Base::cells_with, Base::each_value, Base::job, Base::kInFlight, Base::block_layout,
      Base::state, Base::task, Base::tile;

 public:
  /// Leaves the transform's input in the tile. If the block may have special values, each cell
  /// instead gets a bit for the special value that it holds.
  __device__ TW_INLINE static void survey(const EncoderTask<T>& item) {
    item.shape.is_cube() && job().values.is_native() ? survey_cube(item) : survey_any(item);
    if (!state().has_values) survey_masked();
  }

 private:
  __device__ __noinline__ static void survey_cube(const EncoderTask<T>& item) {
    __builtin_assume(__isShared(&item));
    if constexpr (Base::kFetches) {
      if (!Base::drop_fetched()) {
        Base::fetch(item);
        cuda::await_copies<0>();
      }
      __syncthreads();
    }
    const T background = item.background;
    const T flat_error = job().settings.flat_error;
    const T per_unit = job().settings.per_unit;
    typename Base::ValuesAlongZ source(item);
    float* cells = line_along_z(tile()).first;
    Survey<T> found;
    TW_ROLLED
    for (int z = 0; z < kSide; z += kInFlight, cells += kInFlight * kPlanePitch) {
      T values[kInFlight];
      if constexpr (!Base::kFetches) source.load(values);
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const T value = Base::kFetches ? cells[k * kPlanePitch] : values[k];
        found.add(value, false, background, flat_error);
        cells[k * kPlanePitch] = static_cast<float>((value - background) * per_unit);
      }
    }
    conclude(item, found, flat_error);
  }

  __device__ TW_INLINE static Survey<T> over_lanes(const Survey<T>& partial) {
    if constexpr (sizeof(T) == sizeof(Word)) {
      constexpr Word kSign = 1U << 31;
      return {static_cast<int>(~max_over_lanes(~partial.min_key ^ kSign) ^ kSign),
              static_cast<int>(max_over_lanes(partial.max_key ^ kSign) ^ kSign),
              sum_over_lanes(partial.exceptions), or_over_lanes(partial.specials)};
    } else {
      return sum_over_lanes(partial);
    }
  }

  // Makes the Plan and starts the Course. Only survey_masked() passes the number of `masked` cells.
  __device__ TW_INLINE static void conclude(const EncoderTask<T>& item, const Survey<T>& found,
                                            T flat_error, int masked = kFailed) {
    CubeExtents::clear();
    const Survey<T> of_warp = across_warps_after_barrier(over_lanes(found));
    if (warp() == 0) {
      const Plan<T> made{over_lanes(of_warp), item.background, item.shape,
                         static_cast<int>(room_for(item.shape.size(), job().values.bytes)),
                         max(masked, 0)};
      if (lane() == 0) {
        state().task = &item;
        state().plan = made;
        state().flat_error = flat_error;
        state().has_values = masked == kFailed && !made.survey.may_have_specials(job().settings);
        state().course.start(made, job().settings);
      }
    }
    __syncthreads();
  }

  __device__ __noinline__ static void survey_any(const EncoderTask<T>& item) {
    const Layout layout = item.layout;
    const T background = item.background;
    const T flat_error = job().settings.flat_error;
    const T per_unit = job().settings.per_unit;
    float* cells = tile();
    Survey<T> found;
    each_value(layout, [&](int number, T value) {
      found.add(value, false, background, flat_error);
      cells[layout.slot(number)] = static_cast<float>((value - background) * per_unit);
    });
    conclude(item, found, flat_error);
  }

  __device__ __noinline__ static void survey_masked() {
    const Layout layout = block_layout();
    const Coding<T>& coding = job().settings.coding;
    const auto specials_of = [&](T value) {
      Word found = 0;
      TW_ROLLED
      for (int k = 0; k < coding.special_count; ++k)
        found |= Word{coding.is_special(value, k)} << k;
      return found;
    };
    const T background = task().background;
    const T flat_error = specials_of(background) != 0 ? 0 : job().settings.flat_error;
    const T low = coding.low;
    const T high = coding.high;
    const T inner[2] = {job().settings.inner_specials[0], job().settings.inner_specials[1]};
    float* cells = tile();
    Survey<T> partial;
    each_value(layout, [&](int number, T value) {
      const bool is_ordinary =
          value >= low && value <= high && value != inner[0] && value != inner[1];
      const Word found = is_ordinary ? 0 : specials_of(value);
      partial.add(value, found != 0, background, found != 0 ? 0 : flat_error);
      partial.specials |= found;
      cells[layout.slot(number)] = from_bits<float>(found);
    });
    __syncthreads();
    const Word mask = exchange().masked[thread()] = cells_with(layout, ~Word{0});
    const int masked = sum_over_threads(count_bits(mask));
    __syncthreads();
    conclude(task(), partial, flat_error, masked);
  }
};

}  // namespace tilework::detail::codec::gpu
