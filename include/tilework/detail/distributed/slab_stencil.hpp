// A dense stencil over slabs, with one halo exchange every few steps. While an exchange is in
// flight, each rank steps its whole slab as if it had no neighbours. The rows around each end of
// the slab arrive in a separate boundary strip. The rank then steps the strips, and uses them to
// overwrite the rows that depended on the halos. Fields therefore need no ghost rows, and the steps
// between exchanges use the same temporal blocking as on one device.
#pragma once

#include <array>
#include <tuple>

#include "tilework/distributed/array.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::slabs {

/// A half-open range of rows along the first axis. With a periodic boundary, a strip's rows may lie
/// beyond the ends of the array.
struct Rows {
  std::int64_t begin;
  std::int64_t end;
};

/// A boundary strip. It recomputes the `wanted` rows from the `held` rows, which add a halo on each
/// side.
struct Strip {
  Rows held;
  Rows wanted;
};

/// A range of a strip's rows, and the rank that sends or receives them.
struct Run {
  int peer;
  int strip;
  Rows rows;  // Relative to the strip for a receive, and to the slab for a send.
};

/// The strips and messages of one halo exchange, for this rank.
struct ExchangePlan {
  ExchangePlan(const Ranks& ranks, std::int64_t rows, std::int64_t halo, bool wraps);

  std::vector<Strip> strips;
  std::vector<Run> leaving;
  std::vector<Run> arriving;
  Rows inner;  // The rows of the slab that no strip recomputes.
};

/// Returns the number of steps per halo exchange, chosen so that the strips are a small fraction of
/// a slab.
int steps_per_exchange(const Ranks& ranks, std::int64_t rows, int radius);

/// Wraps a rule so that it receives indices in the whole array, not in the slab or strip.
template <class Rule, int N, class... Arguments>
struct WithGlobalIndex {
  Rule rule;
  std::int64_t first;  // Global index of local row 0, from 0 up to `rows`.
  std::int64_t rows;

  TW_FN auto operator()(Arguments... arguments, Cell<N> cell) const {
    cell.index[0] += first;
    while (cell.index[0] >= rows) cell.index[0] -= rows;
    return rule(arguments..., cell);
  }
};

template <int N>
Box<N> with_rows(Box<N> range, const Rows& rows, std::int64_t origin = 0) {
  range.begin[0] = rows.begin - origin;
  range.end[0] = max(rows.begin, rows.end) - origin;
  return range;
}

inline namespace TW_DETAIL_MODE {

template <class Shape, class Rule, class Fold, int N, class Inputs, class Outputs>
class Stepper;

template <class Shape, class Rule, class Fold, int N, class... In, class... Out>
class Stepper<Shape, Rule, Fold, N, Values<In...>, Values<Out...>> {
  using Form = Pass<Shape, Rule, Values<In...>, Values<Out...>, Fold, kChecked>;
  using Total = typename Fold::value_type;
  template <class... Fields>
  using Arrays = std::tuple<Array<typename Fields::element_type, N>...>;
  static constexpr int kRadius = Form::reach()[3 - N];

 public:
  Stepper(const Slabs<N>& slabs, const Device& device, const Rule& rule, const Fold& fold,
          const StencilOptions<N>& options)
      : slabs_(slabs),
        device_(device),
        rule_(rule),
        fold_(fold),
        options_(options),
        box_(options.box.value_or(Box<N>{{}, slabs.shape()})),
        slab_(slabs.own()),
        totals_(Array<Total, 1>::uninitialized(device, {3})) {}

  /// Runs all the steps, and returns this rank's part of the reduction.
  Total run(Values<In...> inputs, const Values<Out...>& outputs) {
    check(inputs, outputs);
    const bool wraps = options_.boundary[0] == wrap;
    // With a periodic boundary, a box that omits some rows could appear in a strip as two parts.
    const bool is_cut = wraps && box_.shape()[0] < slabs_.shape()[0];
    const std::int64_t max_steps =
        kRadius == 0 || slabs_.ranks().size() == 1 ? options_.steps
        : is_cut                                   ? 1
                 : steps_per_exchange(slabs_.ranks(), slabs_.shape()[0], kRadius);
    std::array<Arrays<Out...>, 2> scratch;
    std::int64_t done = 0;
    for (int parity = 0;; parity = 1 - parity) {
      // For a reduction the last step runs alone, so that no cell is counted twice.
      const std::int64_t remaining = options_.steps - done;
      const std::int64_t steps =
          min(max_steps, Form::kReduces && remaining > 1 ? remaining - 1 : remaining);
      Values<Out...> targets = outputs;
      each_evolving([&](auto k, auto j) {
        if (steps == remaining) return;
        auto& array = std::get<j()>(scratch.at(parity));
        if (array.empty()) {
          array = array.uninitialized(device_, slab_.shape());
          if (options_.box)
            copy(detail::get<k()>(inputs).view, array);  // This supplies the cells outside the box.
        }
        detail::get<j()>(targets) = array;
      });
      exchange_and_step(inputs, targets, steps, options_.first_step + done);
      done += steps;
      if (done == options_.steps) break;
      each_evolving(
          [&](auto k, auto j) { detail::get<k()>(inputs).view = detail::get<j()>(targets); });
    }
    Total total = fold_.identity;
    if constexpr (Form::kReduces) {
      Uninitialized<Total, 3> parts;
      copy(totals_, {Device::cpu(), &parts[0], {3}});
      for (int part = 0; part < 3; ++part) total = fold_.combine(total, parts[part]);
    }
    return total;
  }

 private:
  template <class Visit>
  static void each_evolving(const Visit& visit) {
    host_each<Form::kInputs>([&]<int K>() {
      if constexpr (Form::kCanStep && Form::feeder(K) >= 0) {
        visit(std::integral_constant<int, K>{}, std::integral_constant<int, Form::feeder(K)>{});
      }
    });
  }

  void check(const Values<In...>& inputs, const Values<Out...>& outputs) const {
    domain_of(slabs_.shape(), options_);
    require(options_.inject.empty() && options_.sample.empty(),
            "a distributed stencil cannot inject or sample");
    require_can_step(Form::kCanStep, options_.steps);
    require_same(slabs_.ranks(), "number of steps", options_.steps);
    require_argument("input 0", detail::get<0>(inputs).view, device_, slab_.shape());
    [&]<int... K, int... J>(Ints<K...>, Ints<J...>) {
      const std::array<CheckedInput, Form::kInputs> read{
          CheckedInput{untyped(detail::get<K>(inputs).view), !In::kWindowed, Form::feeder(K)}...};
      const std::array<Untyped, Form::kOutputs> written{untyped(detail::get<J>(outputs))...};
      check_fields(N, read, written, options_.steps);
    }(Upto<Form::kInputs>{}, Upto<Form::kOutputs>{});
  }

  void exchange_and_step(const Values<In...>& inputs, const Values<Out...>& outputs,
                         std::int64_t steps, std::int64_t first_step) {
    const Ranks& ranks = slabs_.ranks();
    const ExchangePlan plan(ranks, slabs_.shape()[0], ranks.size() == 1 ? 0 : steps * kRadius,
                            options_.boundary[0] == wrap);
    const Box<N> all{{}, slabs_.shape()};
    const auto in_box = [&](const Rows& rows) {
      return Rows{clamp(box_.begin[0], rows.begin, rows.end),
                  clamp(box_.end[0], rows.begin, rows.end)};
    };
    // A single step computes only the wanted rows. Several steps compute all the held rows, of
    // which the outer ones become invalid.
    const auto step = [&](const Values<In...>& from, const Values<Out...>& to, const Strip& strip,
                          int part) {
      const bool is_whole = box_.shape()[0] == all.end[0];
      const Rows rows = steps <= 1 ? in_box(strip.wanted)
                        : is_whole ? strip.held
                                   : in_box(strip.held);
      run_stencil(from, to, Shape{}, rule_at(strip.held.begin), fold_,
                  StencilOptions<N>{options_.boundary, steps, first_step,
                                    with_rows(box_, rows, strip.held.begin)},
                  totals_.data() + part);
    };
    if constexpr (Form::kReduces) detail::fill(totals_.view(), fold_.identity);

    std::vector<Arrays<In...>> strips(plan.strips.size());
    // Outgoing rows are copied, because the slab may be updated in place while they are sent.
    std::vector<Arrays<In...>> send_buffers(plan.leaving.size());
    std::vector<Values<In...>> views(strips.size(), inputs);
    std::vector<Message> sends;
    std::vector<Message> receives;
    host_each<Form::kInputs>([&]<int K>() {
      for (std::size_t k = 0; k < strips.size(); ++k) {
        auto& array = std::get<K>(strips[k]);
        array = array.uninitialized(device_, with_rows(all, plan.strips[k].held).shape());
        detail::get<K>(views[k]).view = array;
      }
      for (std::size_t k = 0; k < send_buffers.size(); ++k) {
        const Run& run = plan.leaving[k];
        auto& array = std::get<K>(send_buffers[k]);
        array = to_device(device_, detail::get<K>(inputs).view.subview(with_rows(all, run.rows)));
        sends.push_back(message_of(run.peer, array.view()));
      }
      for (const Run& run : plan.arriving) {
        const auto strip = std::get<K>(strips[run.strip]).view();
        receives.push_back(message_of(run.peer, strip.subview(with_rows(all, run.rows))));
      }
    });
    exchange(ranks, sends, receives, [&] {
      if (plan.inner.begin == plan.inner.end) return;
      step(inputs, outputs, {{slab_.begin[0], slab_.end[0]}, plan.inner}, 2);
    });

    for (int k = 0; k < std::ssize(strips); ++k) {
      const Strip& strip = plan.strips[k];
      Arrays<Out...> results;
      Values<Out...> targets = outputs;
      host_each<Form::kOutputs>([&]<int J>() {
        auto& array = std::get<J>(results);
        detail::get<J>(targets) = array =
            array.uninitialized(device_, with_rows(all, strip.held).shape());
      });
      step(views[k], targets, strip, k);
      const Rows rows = in_box(strip.wanted);
      host_each<Form::kOutputs>([&]<int J>() {
        copy(detail::get<J>(targets).subview(with_rows(box_, rows, strip.held.begin)),
             detail::get<J>(outputs).subview(with_rows(box_, rows, slab_.begin[0])));
      });
    }
  }

  auto rule_at(std::int64_t first) const {
    if constexpr (Form::kTakesCell) {
      const std::int64_t rows = slabs_.shape()[0];
      return WithGlobalIndex<Rule, N, ArgumentFor<In>...>{rule_, (first % rows + rows) % rows,
                                                          rows};
    } else {
      return rule_;
    }
  }

  const Slabs<N>& slabs_;
  Device device_;
  const Rule& rule_;
  const Fold& fold_;
  const StencilOptions<N>& options_;
  Box<N> box_;
  Box<N> slab_;
  Array<Total, 1> totals_;  // The reductions of the two strips, and then of the interior.
};

template <int N, class Inputs, class Outputs, class Shape, class Rule, class Fold>
auto run_over(const Slabs<N>& slabs, const Inputs& inputs, const Outputs& outputs, Shape /*shape*/,
              const Rule& rule, const Fold& fold, const StencilOptions<N>& options) {
  if constexpr (is_well_formed<Rule, Fold>(static_cast<Inputs*>(nullptr),
                                           static_cast<Outputs*>(nullptr))) {
    return slabs.ranks().together([&] {
      const Device& device = detail::get<0>(inputs).view.device();
      return Stepper<Shape, Rule, Fold, N, Inputs, Outputs>(slabs, device, rule, fold, options)
          .run(inputs, outputs);
    });
  }
}

}  // namespace TW_DETAIL_MODE
}  // namespace tilework::detail::slabs
