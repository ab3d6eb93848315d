// Reads the pore mask of a scan from its file or folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/tiff_description.hpp"
#include "jobs/job.hpp"
#include "tilework/diffusion/jobs.hpp"

namespace tilework::detail {

/// The pore mask of a scan, in the file's storage order.
struct PoreMask {
  std::vector<std::uint8_t>
      phases;  // It is 0 for solid, or else 1 plus an index of `diffusivities`.
  std::vector<std::int64_t> shape;  // Two or three axes.
  bool fortran_order = false;
  std::vector<std::string> warnings;

  /// The slices along the slowest axis that this rank holds.
  Box<1> slices = {};

  /// A TIFF's metadata, which may give the voxel spacing.
  TiffDescription description = {};

  std::vector<double> diffusivities = {};
};

/// Reads this rank's share of the job's input. An Error names the file.
PoreMask read_pore_mask(const TortuosityJob& job, const JobClock& clock);

}  // namespace tilework::detail
