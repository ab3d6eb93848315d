// Each command: one library call, and its report as text or JSON.
#pragma once

#include "tilework/jobs.hpp"

namespace tilework::cli {

void run_image(const Device& device, const ImageJob& job, bool json);
void run_simulate(const Device& device, const SimulateJob& job, bool json);
void run_histogram(const Device& device, const HistogramJob& job, bool json);
void run_devices(bool json);

}  // namespace tilework::cli
