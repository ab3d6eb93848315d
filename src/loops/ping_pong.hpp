// Groups time steps into passes, and ping-pongs each evolving field between two buffers.
#pragma once

#include <cstdint>

#include "tilework/detail/loops/pass.hpp"
#include "tilework/detail/loops/stencil_checks.hpp"

namespace tilework::detail {

/// Splits a number of steps into passes of `max_steps` each. The remainder makes a shorter pass,
/// and the first and last steps can each be given a separate pass.
class Schedule {
 public:
  Schedule(std::int64_t steps, int max_steps, bool first_alone, bool last_alone)
      : max_steps_(max_steps),
        before_(first_alone ? 1 : 0),
        after_(last_alone && steps > before_ ? 1 : 0),
        between_(steps - before_ - after_) {}

  /// Number of passes remaining.
  std::int64_t passes() const { return before_ + ceil_div(between_, max_steps_) + after_; }

  /// Removes the next pass from the schedule, and returns its number of steps.
  int take() {
    std::int64_t& remaining = before_ > 0 ? before_ : between_ > 0 ? between_ : after_;
    const auto steps = static_cast<int>(min<std::int64_t>(remaining, max_steps_));
    remaining -= steps;
    return steps;
  }

 private:
  int max_steps_;
  std::int64_t before_;
  std::int64_t after_;
  std::int64_t between_;
};

/// The ping-pong buffers of an evolving field. Passes write alternately to the output and to one
/// scratch array, such that the last pass writes to the output.
///
/// The halo around the updated box must hold the input's values in whichever buffer a pass reads.
/// It is therefore copied to the scratch array and, if a pass reads the output, to the output too.
/// The destructor restores the output's original halo.
class PingPong {
 public:
  /// `reach` is the halo of a whole pass. If it is zero, the field is updated in place in its
  /// output and needs no scratch.
  PingPong(const Untyped& input, const Untyped& output, const Domain& domain, const Reach& reach,
           std::int64_t passes);
  PingPong(const PingPong&) = delete;
  PingPong& operator=(const PingPong&) = delete;
  ~PingPong();

  /// Points `source` and `target` at the buffers of the next pass.
  void next(Untyped& source, Untyped& target) {
    source = *latest_;
    --passes_;
    latest_ = passes_ % 2 == 1 && scratch_.data != nullptr ? &scratch_ : &output_;
    target = *latest_;
  }

 private:
  Untyped input_;
  Untyped output_;
  Untyped scratch_{};
  const Untyped* latest_ = &input_;
  Domain domain_;
  Reach reach_;
  std::int64_t passes_;
  Buffer scratch_memory_;
  Buffer saved_;  // The output's original cells in the halo around the box.
};

}  // namespace tilework::detail
