// The part of the standard library that the kernels' headers use. NVRTC has none, so the front end
// gives it this file under the name of each standard header.
#pragma once

// NOLINTBEGIN(readability-identifier-naming)
namespace std {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;
using size_t = unsigned long;
enum class byte : unsigned char {};

template <class T>
struct type_identity {
  using type = T;
};
template <class T>
using type_identity_t = typename type_identity<T>::type;

template <bool Condition, class Then, class Else>
struct conditional : type_identity<Then> {};
template <class Then, class Else>
struct conditional<false, Then, Else> : type_identity<Else> {};
template <bool Condition, class Then, class Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

template <class T>
struct remove_cvref : type_identity<T> {};
template <class T>
struct remove_cvref<const T> : type_identity<T> {};
template <class T>
struct remove_cvref<T&> : remove_cvref<T> {};
template <class T>
using remove_cvref_t = typename remove_cvref<T>::type;

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;

template <class T>
inline constexpr bool is_const_v = is_same_v<T, const T>;

template <class T, class... Choices>
inline constexpr bool is_one_of = (is_same_v<const T, const Choices> || ...);
template <class T>
inline constexpr bool is_floating_point_v = is_one_of<T, float, double>;
template <class T>
inline constexpr bool is_integral_v =
    is_one_of<T, bool, char, int8_t, int16_t, int32_t, int64_t, long long, uint8_t, uint16_t,
              uint32_t, uint64_t, unsigned long long>;
template <class T>
inline constexpr bool is_arithmetic_v = is_floating_point_v<T> || is_integral_v<T>;
template <class T>
concept integral = is_integral_v<T>;

template <class T>
inline constexpr bool is_trivially_copyable_v = __is_trivially_copyable(T);

template <class T>
T&& declval();

template <class From, class To>
inline constexpr bool is_convertible_v = requires(void (*take)(To)) { take(declval<From>()); };

template <class Function, class... Arguments>
inline constexpr bool is_invocable_v = requires { declval<Function>()(declval<Arguments>()...); };
template <class Result, class Function, class... Arguments>
inline constexpr bool is_invocable_r_v =
    requires(void (*take)(Result)) { take(declval<Function>()(declval<Arguments>()...)); };

template <class T, T... Values>
struct integer_sequence {};

template <class T, int Count, T... Values>
struct count_up : count_up<T, Count - 1, Count - 1, Values...> {};
template <class T, T... Values>
struct count_up<T, 0, Values...> : type_identity<integer_sequence<T, Values...>> {};
template <class T, int Count>
using make_integer_sequence = typename count_up<T, Count>::type;

// Only templates that a compiled rule never instantiates name these.
template <class T>
struct numeric_limits;
template <class T, size_t Count>
struct array;

}  // namespace std
// NOLINTEND(readability-identifier-naming)
