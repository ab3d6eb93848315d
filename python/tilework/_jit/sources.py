"""Wraps a rule in the few lines that instantiate one of the library's kernels for it."""

from collections.abc import Sequence
from typing import NamedTuple

from .program import Program, c_type
from .tracing import DType

_COMBINERS = {"sum": "Add", "min": "Extreme<false>", "max": "Extreme<true>"}
_EXPORT = 'extern "C" __attribute__((visibility("default")))'


class Source(NamedTuple):
    text: str
    #: The kernels to instantiate on a GPU, or the function that a CPU's unit exports.
    entries: tuple[str, ...] = ("run",)
    #: Whether a CPU's unit calls the library, and so is linked with the extension module.
    calls_library: bool = False


class Form(NamedTuple):
    """A rule and the types of its fields."""

    program: Program
    inputs: Sequence[DType]
    outputs: Sequence[DType]
    #: The name and type of the reduction, if there is one.
    fold: tuple[str, DType] | None


def _unit(headers: Sequence[str], *parts: str) -> str:
    paths = ["core/reduction.hpp", *(f"detail/{name}" for name in ("jit/ufuncs.hpp", *headers))]
    includes = [f'#include "tilework/{path}"' for path in paths]
    return "\n".join([*includes, "namespace tilework::detail::ufuncs {", *parts, "}", ""])


def _kernels(*names: str) -> tuple[str, ...]:
    return tuple(
        f"tilework::detail::{name.replace('@', 'tilework::detail::ufuncs::')}" for name in names
    )


def _pass(form: Form, evolves: Sequence[bool] | None = None) -> str:
    program, rank = form.program, form.program.rank
    inputs = (
        f"FieldForm<{c_type(dtype)}, {rank}, {int(not is_pointwise)}, {int(is_evolving)}>"
        for dtype, is_pointwise, is_evolving in zip(
            form.inputs, program.is_pointwise, evolves or [False] * len(form.inputs), strict=True
        )
    )
    outputs = (f"FieldForm<{c_type(dtype)}, {rank}>" for dtype in form.outputs)
    fold = "NoReduction"
    if form.fold:
        fold = f"Reduction<{c_type(form.fold[1])}, {_COMBINERS[form.fold[0]]}>"
    shape = f"Neighbourhood<{int(program.is_star)}, {', '.join(map(str, program.radii))}>"
    return f"""{program.struct("Rule", form.inputs)}
using Fold = {fold};
using Form =
    Pass<{shape}, Rule, Values<{", ".join(inputs)}>, Values<{", ".join(outputs)}>, Fold, false>;"""


def dense_on_cpu(form: Form) -> Source:
    entry = f"{_EXPORT} void run(const cpu::RowSegment& row) {{ cpu::sweep_row<Form>(row); }}"
    return Source(_unit(["loops/stencil_row.hpp"], _pass(form), entry))


def dense_on_gpu(form: Form, evolves: Sequence[bool] | None = None) -> Source:
    """Return the kernel for one step or, if it is told which inputs evolve, for fused steps."""
    fused = "false" if evolves is None else "true"
    description = _description("cuda::KernelShape", f"cuda::kernel_shape<Form, {fused}>()")
    text = _unit(["loops/stencil_kernel.cuh"], _pass(form, evolves), description)
    return Source(text, _kernels(f"cuda::stencil_kernel<@Form, {fused}>"))


def _description(kind: str, value: str) -> str:
    return f'extern "C" {{ __device__ {kind} description = {value}; }}'


def sparse(form: Form, is_presence: Sequence[bool], on_gpu: bool) -> Source:
    sources = (
        "sparse::BitSource" if is_bits else f"const {c_type(dtype)}*"
        for dtype, is_bits in zip(form.inputs, is_presence, strict=True)
    )
    outputs = "".join(f", {c_type(dtype)}" for dtype in form.outputs)
    sweep = f"""{_pass(form)}
}}
template <>
inline constexpr bool tilework::detail::sparse::kIsHarmless<tilework::detail::ufuncs::Rule> = true;
namespace tilework::detail::ufuncs {{
using Sweep = sparse::Sweep<Form, Rule, Fold, false, Values<{", ".join(sources)}>{outputs}>;"""
    if on_gpu:
        shape = "{sizeof(Sweep), sparse::gpu::kThreads, sparse::gpu::Patch<Sweep>::kInBlock}"
        described = "struct Shape { int numbers[3]; };\n" + _description("Shape", f"{{{shape}}}")
        text = _unit(["sparse/sweep_cuda.cuh"], sweep, described)
        return Source(text, _kernels("sparse::gpu::sweep_kernel<@Sweep>"))
    entry = f"""{_EXPORT} void run(const Device& device, const Sweep& sweep, Sweep::Total* total) {{
  sparse::host::run_sweep(device, sweep, total);
}}"""
    return Source(_unit(["sparse/sweep_cpu.hpp"], sweep, entry), calls_library=True)


class BinForm(NamedTuple):
    """The functions of a general histogram."""

    #: Returns the bin and then the members of the value, of which there are none for a count.
    pairs: Program
    inputs: Sequence[DType]
    is_contiguous: bool
    #: The types of the members of a bin.
    members: Sequence[DType]
    operator: Program | str


def bins(form: BinForm, on_gpu: bool) -> Source:
    pairs, rank, count = form.pairs, form.pairs.rank, len(form.members)
    arguments = [
        f"a{k}.data[at[0]]" if form.is_contiguous else f"*a{k}.at(lift(at, 0))"
        for k in range(len(form.inputs))
    ]
    if "index" in pairs.ops:
        arguments.append(f"Cell<{rank}>{{at, 0}}")
    values = ", ".join(f"get<{k}>(pair)" for k in range(1, len(pairs.results)))
    if isinstance(form.operator, str):
        total = f"""using Total = {c_type(form.members[0])};
using Combine = {_COMBINERS[form.operator]};"""
        result = f"Binned(get<0>(pair), {values})" if values else "get<0>(pair)"
    else:
        fields = " ".join(f"{c_type(dtype)} x{k};" for k, dtype in enumerate(form.members))
        operands = ", ".join(f"{side}.x{k}" for side in "ab" for k in range(count))
        total = f"""struct Total {{ {fields} }};
{form.operator.struct("Operator", [*form.members] * 2)}
struct Combine {{
  TW_FN Total operator()(const Total& a, const Total& b) const {{
    const auto both = Operator{{}}({operands});
    return {{{", ".join(f"get<{k}>(both)" for k in range(count))}}};
  }}
}};"""
        result = f"Binned(get<0>(pair), Total{{{values}}})"
    function = f"""{pairs.struct("Rule", form.inputs)}
{total}
struct Function {{
  {" ".join(f"Strided<const {c_type(dtype)}> a{k};" for k, dtype in enumerate(form.inputs))}
  Rule rule;
  TW_FN auto operator()(Index<{rank}> at) const {{
    auto pair = rule({", ".join(arguments)});
    return {result};
  }}
}};
using Pairs = binning::FunctionPairs<{rank}, Function>;
using Fold = Reduction<Total, Combine>;"""
    if not on_gpu:
        entry = f"""{_EXPORT} void run(const Device& device, const Pairs& pairs, const Fold& fold,
                      Total* bins, std::int64_t count) {{
  binning::fold_pairs(device, pairs, fold, {{device, bins, {{count}}}});
}}"""
        return Source(_unit(["histogram/fold.hpp"], function, entry), calls_library=True)
    tally = "using Tally = decltype(binning::tally_for<Pairs::Input, false>(std::declval<Fold>()));"
    counted = (
        "using Buckets = binning::BucketsOf<Pairs>;\nusing Counts = binning::Counting<unsigned>;"
    )
    description = _description("binning::Workload", "binning::gpu_workload<Pairs, Tally>(0, 0)")
    headers = ["loops/pass.hpp", "histogram/partition_cuda.cuh"]
    kernels = _kernels(
        "binning::tables_kernel<@Pairs, @Tally>",
        "binning::merge_kernel<@Tally>",
        "binning::tables_kernel<@Buckets, @Counts>",
        "binning::scatter_kernel<@Pairs, @Tally>",
        "binning::buckets_kernel<@Tally>",
    )
    return Source(_unit(headers, function, tally, counted, description), kernels)
