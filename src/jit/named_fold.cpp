// The built-in reductions, for stencils whose rules are compiled at run time.

#include "tilework/jit.hpp"
#include "tilework/loops.hpp"

namespace tilework::detail::jit {
namespace {

template <class Fold>
NamedFold erased(const Fold& fold) {
  NamedFold named{Bytes::of(fold), Bytes::of(fold.identity), cpu::fold_terms<Fold>, nullptr};
#ifdef __CUDACC__
  named.fold_on_gpu = fold_on_gpu<Fold>;
#endif
  return named;
}

template <class T>
NamedFold named_fold_of(const std::string& name) {
  if (name == "min") return erased(minimum<T>);
  if (name == "max") return erased(maximum<T>);
  // A sum of signed integers has the same bits as one of unsigned integers, which may wrap.
  return erased(sum<std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>>);
}

}  // namespace

NamedFold named_fold(const std::string& name, NumberType type) {
  if (type == NumberType::float64) return named_fold_of<double>(name);
  if (type == NumberType::int64) return named_fold_of<std::int64_t>(name);
  return named_fold_of<std::uint64_t>(name);
}

}  // namespace tilework::detail::jit
