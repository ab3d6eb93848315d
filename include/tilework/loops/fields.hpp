// Wrappers that list a stencil's inputs and outputs, and say how each input is read.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <optional>
#include <type_traits>

#include "tilework/core.hpp"
#include "tilework/detail/loops/pass.hpp"
#include "tilework/loops/values.hpp"

namespace tilework {
namespace detail {

template <class T, int N, bool Windowed = true, bool Evolves = true, class Cells = View<const T, N>>
struct Input : FieldForm<T, N, Windowed, Evolves> {
  Input(const Cells& cells, const T& constant, const std::optional<Boundaries<N>>& own = {})
      : view(cells), outside(constant), boundary(own) {}

  Cells view;
  T outside;
  std::optional<Boundaries<N>> boundary;  // If it is empty, that of the options applies.
};

template <bool Windowed, bool Evolves, class In>
auto read_as(const In& input) {
  return Input<typename In::element_type, In::rank, Windowed, Evolves, decltype(In::view)>{
      input.view, input.outside, input.boundary};
}

template <class Field>
auto as_input(const Field& field) {
  if constexpr (requires { Field::kWindowed; }) {
    return field;
  } else if constexpr (requires { sparse_input(field); }) {
    return sparse_input(field);
  } else {
    static_assert(requires { Field::rank; }, "an input is an Array or a View");
    using T = ValueOf<Field>;
    return Input<T, Field::rank>{field, std::bit_cast<T>(std::array<std::byte, sizeof(T)>{})};
  }
}

template <class Field>
  requires requires(Field& field) { sparse_output(field); }
auto as_output(Field&& field) {
  return sparse_output(field);
}

template <class Field>
auto as_output(Field&& field) {
  using Plain = std::remove_cvref_t<Field>;
  static_assert(requires { field.data(); }, "an output is an Array or a View");
  static_assert(!std::is_const_v<std::remove_pointer_t<decltype(field.data())>>,
                "an output must be writable");
  using T = ValueOf<Plain>;
  return View<T, Plain::rank>(field.device(), const_cast<T*>(field.data()), field.shape(),
                              ConstViewOf<Plain>(field).strides());
}

template <class Fields>
auto as_inputs(const Fields& fields) {
  if constexpr (kCountOf<Fields> >= 0) {
    return fields;
  } else {
    return make_values(as_input(fields));
  }
}

template <class Fields>
auto as_outputs(Fields&& fields) {
  if constexpr (kCountOf<std::remove_cvref_t<Fields>> >= 0) {
    return fields;
  } else {
    return make_values(as_output(fields));
  }
}

template <class Fields>
inline constexpr int kRankOf = TypeAt<decltype(as_inputs(std::declval<const Fields&>())), 0>::rank;

}  // namespace detail

/// A stencil's inputs, in the order of the rule's arguments.
template <class... Fields>
auto inputs(const Fields&... fields) {
  return detail::make_values(detail::as_input(fields)...);
}

/// A stencil's outputs, in the order of the rule's results.
template <class... Fields>
auto outputs(Fields&&... fields) {
  return detail::make_values(detail::as_output(fields)...);
}

/// An input that is read only at the cell itself. The rule gets its value, not a window, and it
/// may also be an output.
template <class Field>
auto pointwise(const Field& field) {
  const auto input = detail::as_input(field);
  return detail::read_as<false, decltype(input)::kEvolves>(input);
}

/// An input that is the same at every step, such as a velocity model.
template <class Field>
auto fixed(const Field& field) {
  const auto input = detail::as_input(field);
  return detail::read_as<decltype(input)::kWindowed, false>(input);
}

/// An input that has the value `outside` beyond a constant boundary. The default value is zero.
template <class Field>
auto padded(const Field& field, const detail::ValueOf<Field>& outside) {
  auto input = detail::as_input(field);
  static_assert(requires { input.view.strides(); }, "a sparse field is padded with its background");
  input.outside = outside;
  return input;
}

/// An input with boundary conditions of its own. It must wrap on the axes that the options wrap on,
/// and on no others.
template <class Field>
auto bounded(const Field& field, const Boundaries<Field::rank>& boundary) {
  auto input = detail::as_input(field);
  static_assert(requires { input.view.strides(); }, "a sparse field has no boundary conditions");
  input.boundary = boundary;
  return input;
}

}  // namespace tilework
