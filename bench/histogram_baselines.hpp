// What people use for histograms on a GPU today.
#pragma once

#include "histogram_data.hpp"

namespace tilework::bench {

/// CUB's HistogramEven, which overwrites the bins.
void cub_count(const Pairs& pairs, View<unsigned, 1> bins);

/// One global atomic for each pair.
void atomic_count(const Pairs& pairs, View<unsigned, 1> bins);
void atomic_sum(const Pairs& pairs, View<float, 1> bins);

/// CUB's radix sort of the bits in use, and its reduce-by-key. Bins that get no pair are left.
void sort_and_summarise(const Pairs& pairs, View<Summary, 1> bins);

}  // namespace tilework::bench
