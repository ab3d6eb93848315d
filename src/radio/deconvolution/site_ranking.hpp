// Scores every site of every scale, and lists the best for Hogbom CLEAN.
#pragma once

#include "radio/deconvolution/hogbom.hpp"
#include "radio/deconvolution/noise.hpp"
#include "radio/deconvolution/scale_set.hpp"

namespace tilework::detail {

/// The heights at which cleaning stops, for points and in the residuals' unit.
struct StopLevels {
  float threshold = 0;
  float noise = 0;
  NoiseMap local_noise = {};  // If it is not empty, it replaces `noise`.
  float unmasked = 0;         // These two are in units of the noise.
  float masked = 0;
  bool is_positive = false;
  float psf_errors = 0;  // It is added to the height that `unmasked` gives.
};

struct CandidateList {
  Array<Candidate, 1> candidates;  // They are in order of scale and then of site.
  Array<float, 2> residuals;
  float floor = 0;  // Every site that scores more is listed.
};

class SiteRanking {
 public:
  /// `levels` has the residuals of each scale, and `fluxes` what each site has taken. All the
  /// arguments must outlive this.
  SiteRanking(const ScaleSet& scales, const std::vector<Channels>& levels,
              const std::vector<Channels>& fluxes, const StopLevels& stop);

  /// The best score, or zero if no site may take a component.
  float peak() const { return peak_; }

  /// Lists the sites above `floor`, which is raised if there are more than `max_size`. The sites
  /// that have components are listed too if there is room, since cleaning the others disturbs them.
  CandidateList list(float floor, std::int64_t max_size) const;

 private:
  const ScaleSet& scales_;
  const std::vector<Channels>& levels_;
  const std::vector<Channels>& fluxes_;
  StopLevels stop_;
  std::vector<std::int64_t> starts_{0};  // Each scale's first run of scores.
  Array<float, 1> scores_;
  float peak_ = 0;
};

}  // namespace tilework::detail
