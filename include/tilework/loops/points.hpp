// Points between the cells of a grid, at which a stencil injects sources and samples receivers.
#pragma once

#include <cstdint>
#include <memory>

#include "tilework/detail/loops/stencil_checks.hpp"

namespace tilework {
namespace detail {
struct PointTables;
}  // namespace detail

/// A list of points, each tied to the cells around it by multilinear weights. Copies share their
/// tables, and one list serves any number of calls.
class Points {
 public:
  /// `positions` is on the CPU, and has a row of N coordinates for each point. They count cells, so
  /// 2.5 is midway between cells 2 and 3, and lie from 0 to the last cell of `shape`.
  template <int N>
  Points(const Device& device, const Index<N>& shape, const View<const double, 2>& positions)
      : Points(device, N, detail::lift(shape, 1), positions) {}

  std::int64_t size() const;
  const detail::PointTables& tables() const { return *tables_; }

 private:
  Points(const Device& device, int rank, const Index<3>& shape,
         const View<const double, 2>& positions);

  std::shared_ptr<const detail::PointTables> tables_;
};

namespace detail {

/// A value for each step of a call and each point, tied to one output of float or double.
struct PointSeries {
  Points points;
  Untyped values;
  NumberType type;
  int output;
};

}  // namespace detail

/// After step `s` of a call, spreads `amplitudes(s, p)` over the cells around point `p` and adds it
/// to an output. The amplitudes have the output's type and device.
struct Injection : detail::PointSeries {
  template <class Amplitudes, class T = detail::ValueOf<Amplitudes>>
  Injection(const Points& at, const Amplitudes& amplitudes, int into = 0)
      : PointSeries{at, detail::untyped(View<const T, 2>(amplitudes)), detail::number_type<T>(),
                    into} {}
};

/// After step `s` of a call and its injections, sets `record(s, p)` to an output interpolated at
/// point `p`. The record has the output's type and device.
struct Sampling : detail::PointSeries {
  template <class Record, class T = detail::ValueOf<std::remove_cvref_t<Record>>>
  Sampling(const Points& at, Record&& record, int from = 0)
      : PointSeries{at, detail::untyped(View<T, 2>(record)), detail::number_type<T>(), from} {}
};

}  // namespace tilework
