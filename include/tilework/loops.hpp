// Loops and stencils in one, two and three dimensions, written once for every device.
//
//   for_each    calls a function at each index
//   reduce      reduces a function of each index to one value, or with reduce_axis along one axis
//   tiled_for   gathers tiles with halos into fast memory, and calls a function on each window
//   stencil     applies a rule to windows on arrays, for one time step or many
//   correlate   applies a linear stencil whose weights are known only at run time
//
//   Window, star, box, Cell                   loops/window.hpp
//   inputs, outputs, pointwise, fixed        loops/fields.hpp
//   padded, bounded                           loops/fields.hpp
//   Values                                    loops/values.hpp
//   Reduction, sum, minimum, maximum          core/reduction.hpp
//   Boundary, Faces                           loops/boundary.hpp
//   Points, Injection, Sampling               loops/points.hpp
//   StencilOptions, CorrelateOptions          loops/stencil_options.hpp, loops/correlate.hpp
//
// A function that these call is a struct with a const TW_FN call operator, or a TW_FN lambda. It is
// copied to the device, so it holds views and values, never references. To run it on a GPU, compile
// the file with nvcc. There, prefer the struct: nvcc calls such a lambda through a pointer on the
// CPU, which is many times slower. Only correlate is compiled into the library, and needs no nvcc.
//
// A range is a count, a shape (an Index) or a Box, which may start anywhere. A function of an index
// takes one 64-bit integer for each axis, or one Index. Indices are visited in no particular order,
// on many threads.
#pragma once

#include <type_traits>

#include "tilework/core.hpp"
#include "tilework/core/reduction.hpp"
#include "tilework/detail/loops/dispatch.hpp"
#include "tilework/detail/loops/stencil_steps.hpp"
#include "tilework/loops/boundary.hpp"
#include "tilework/loops/correlate.hpp"
#include "tilework/loops/fields.hpp"
#include "tilework/loops/values.hpp"
#include "tilework/loops/window.hpp"

namespace tilework {
inline namespace TW_DETAIL_MODE {

/// Calls `body(index)` once for each index of `range`.
template <class Range, class Body>
void for_each(const Device& device, const Range& range, const Body& body) {
  detail::run_for_each(device, detail::as_box(range), body);
}

/// Calls `term(index)` once for each index, and returns the reduction of the results, or the
/// identity for an empty range. The order of combining depends only on the range and the kind of
/// device, so results are reproducible.
template <class Range, class Term, class T, class Combine>
T reduce(const Device& device, const Range& range, const Term& term,
         const Reduction<T, Combine>& reduction) {
  return detail::on_host<T>(device, [&](T* total) {
    detail::run_reduce(device, detail::as_box(range), term, reduction, total);
  });
}

/// The asynchronous form of reduce. It writes to `result`, which has one element, and does not wait
/// for a GPU.
template <class Range, class Term, class T, class Combine>
void reduce(const Device& device, const Range& range, const Term& term,
            const Reduction<T, Combine>& reduction, std::type_identity_t<View<T, 1>> result) {
  detail::require_argument("result", result, device, {1});
  detail::run_reduce(device, detail::as_box(range), term, reduction, result.data());
}

/// Reduces a 2-D range along one axis. As in NumPy, `axis` = 1 gives a result for each row.
template <class Range, class Term, class T, class Combine>
void reduce_axis(const Device& device, const Range& range, int axis, const Term& term,
                 const Reduction<T, Combine>& reduction, std::type_identity_t<View<T, 1>> results) {
  detail::run_reduce_axis(device, detail::as_box(range), axis, term, reduction, results);
}

/// Calls `body(window, index)` once for each index of `range`, where `window(offset)` is
/// `gather(index + offset)`. The radius is `box<R...>`, `star<R...>`, one integer or an Index.
///
/// `gather` is called for the halo too: indices up to the radius outside the range, corners
/// included. It is called more than once for some indices. Other tiles may be running their bodies
/// at the same time, so it must not read what they write.
template <class Range, class Radius, class Gather, class Body>
void tiled_for(const Device& device, const Range& range, const Radius& radius, const Gather& gather,
               const Body& body) {
  detail::run_tiled_for(device, detail::as_box(range), radius, gather, body);
}

/// Runs tiled_for over an array or view. The halo outside it holds zero, or the value given to
/// padded().
template <class Field, class Radius, class Body>
void tiled_for(const Field& field, const Radius& radius, const Body& body) {
  const auto input = detail::as_input(field);
  detail::require(!input.boundary,
                  "tiled_for takes no bounded() input; expected a gather for that");
  tilework::tiled_for(
      input.view.device(), input.view.shape(), radius,
      detail::ReadPadded<detail::ValueOf<Field>, Field::rank>{input.view, input.outside}, body);
}

/// Sets each cell of `out` to `rule(window)`, where the window is around the same cell of `in`.
///
/// Several fields go in inputs() and outputs(). The rule then takes an argument for each input, and
/// returns Values with one for each output. It may take a Cell last, for the index and the step.
/// With several steps, the first input that is not fixed() evolves into the first output, the
/// second into the second, and so on; further outputs are those of the last step. Inputs are left
/// as they were, and each evolving field takes at most one scratch array.
///
/// All fields have the same shape and device. An output may be exactly the same cells as a
/// pointwise() input; any other overlap with an output is an Error. The rule must have no side
/// effects. It is called more than once for some cells, and also on arbitrary mixtures of the
/// fields' values, for which its result is discarded.
template <class Inputs, class Outputs, bool IsStar, int... Radii, class Rule>
void stencil(const Inputs& in, Outputs&& out, Neighbourhood<IsStar, Radii...> shape,
             const Rule& rule, const StencilOptions<detail::kRankOf<Inputs>>& options = {}) {
  detail::run_stencil(detail::as_inputs(in), detail::as_outputs(out), shape, rule,
                      detail::NoReduction{}, options, nullptr);
}

/// Runs a stencil whose rule returns one more value after those of the outputs, of which there may
/// be none. Returns the reduction of those values over the cells of the last step.
template <class Inputs, class Outputs, bool IsStar, int... Radii, class Rule, class T,
          class Combine>
T stencil_reduce(const Inputs& in, Outputs&& out, Neighbourhood<IsStar, Radii...> shape,
                 const Rule& rule, const Reduction<T, Combine>& reduction,
                 const StencilOptions<detail::kRankOf<Inputs>>& options = {}) {
  const auto read = detail::as_inputs(in);
  return detail::on_host<T>(detail::get<0>(read).view.device(), [&](T* total) {
    detail::run_stencil(read, detail::as_outputs(out), shape, rule, reduction, options, total);
  });
}

/// The asynchronous form of stencil_reduce. It writes to `result`, which has one element, and does
/// not wait for a GPU.
template <class Inputs, class Outputs, bool IsStar, int... Radii, class Rule, class T,
          class Combine>
void stencil_reduce(const Inputs& in, Outputs&& out, Neighbourhood<IsStar, Radii...> shape,
                    const Rule& rule, const Reduction<T, Combine>& reduction,
                    const StencilOptions<detail::kRankOf<Inputs>>& options,
                    std::type_identity_t<View<T, 1>> result) {
  const auto read = detail::as_inputs(in);
  detail::require_argument("result", result, detail::get<0>(read).view.device(), {1});
  detail::run_stencil(read, detail::as_outputs(out), shape, rule, reduction, options,
                      result.data());
}

}  // namespace TW_DETAIL_MODE

/// `out(i) = sum over k of weights(k) * in(i + k - size / 2 - origin)`, as scipy.ndimage.correlate.
///
/// Elements are float, double or integers. Floats are summed in float, and the rest in double; an
/// integer result is then rounded towards zero, and wraps if it is out of range. A weight of zero
/// is skipped, so it does not propagate a NaN. The weights may have any size, and are on the same
/// device. `out` must not overlap them or `in`.
template <class Field>
void correlate(const Field& in, std::type_identity_t<View<detail::ValueOf<Field>, Field::rank>> out,
               std::type_identity_t<View<const double, Field::rank>> weights,
               const CorrelateOptions<Field::rank>& options = {}) {
  using T = detail::ValueOf<Field>;
  static_assert(Field::rank <= 3, "correlate takes one, two or three axes");
  static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8,
                "correlate takes float, double or integers");
  detail::correlate({Field::rank, detail::number_type<T>(),
                     detail::untyped(detail::ConstViewOf<Field>(in)), detail::untyped(out),
                     detail::untyped(weights), detail::lift(options.boundary), options.outside,
                     detail::lift(options.origin, 0)});
}

}  // namespace tilework
