// Computes the tortuosity of a scan stored in a file. See docs/tortuosity.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tilework/core.hpp"
#include "tilework/diffusion/options.hpp"
#include "tilework/io/raw.hpp"
#include "tilework/jobs/progress.hpp"

namespace tilework {

/// The voxels of one label, and their diffusivity. Zero makes them solid.
struct Phase {
  double label;
  double diffusivity;
};

struct TortuosityJob {
  std::filesystem::path input;  ///< A scan with two or three axes, as docs/scans.md describes.

  /// The values of pore voxels. If this is empty or has a value that is not in the scan, the Error
  /// lists the labels found.
  std::vector<double> pore_labels = {};
  /// Optional output: a slice of the concentration, parallel to the flow.
  std::filesystem::path png = {};
  TortuosityOptions solver = {};  ///< Its `axis` refers to the file's axes.

  /// Each rank reads its share of the slices, and rank 0 writes the PNG. Overrides `solver.ranks`.
  Ranks ranks = {};

  /// The voxel size along each of the file's axes. Overrides `solver.spacing`. If it is empty, the
  /// spacing comes from the file, or else voxels are cubes.
  std::vector<double> spacing = {};

  /// These segment a grey scan: a voxel's label is the number of them that its value reaches. If
  /// `pore_labels` and `phases` are then empty, the pores are the voxels below them all.
  std::vector<double> thresholds = {};

  std::optional<RawLayout> raw = std::nullopt;  ///< If set, the input is raw, whatever its name.

  /// Conducting phases besides those of `pore_labels`, whose diffusivity is 1.
  std::vector<Phase> phases = {};
};

struct TortuosityReport {
  std::vector<std::int64_t> shape;
  double porosity = 0;
  double conducting_porosity = 0;  ///< Fraction of voxels in pores that join the two faces.
  double diffusivity = 0;
  double tortuosity = 0;  ///< Infinite if no path joins the faces.
  std::int64_t iterations = 0;
  double solve_seconds = 0;  ///< Time from the mask on the host to the result.
  double seconds = 0;
  std::vector<std::string> warnings;
  std::vector<double> spacing = {};  ///< The spacing used, from the job or from the file.
  int axis = 0;
  std::filesystem::path png = {};
  double mean_diffusivity = 0;  ///< Over all voxels. With one phase it is the porosity.
};

TortuosityReport tortuosity_file(const Device& device, const TortuosityJob& job,
                                 const Progress& progress = {});

/// Reads the scan once, and returns a report for each of its axes. It ignores `solver.axis`. If
/// `png` is "slice.png", the pictures are "slice-axis0.png" and so on.
std::vector<TortuosityReport> tortuosity_file_all_axes(const Device& device,
                                                       const TortuosityJob& job,
                                                       const Progress& progress = {});

}  // namespace tilework
