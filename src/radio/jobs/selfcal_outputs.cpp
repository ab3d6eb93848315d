// Implements SelfcalOutputs.

#include "radio/jobs/selfcal_outputs.hpp"

#include "radio/formats/gain_table.hpp"
#include "radio/jobs/image_outputs.hpp"

namespace tilework::detail {
namespace {

constexpr std::int64_t kCorrectedAtOnce = 1 << 20;

void correct(const Device& device, RowRewriter& rewriter, const Gains& gains, int input,
             const JobClock& clock) {
  std::span<const Row> rows;
  const auto edit_for = [&](const std::vector<std::string>& products) {
    return [&, count = products.size()](std::size_t k, RowCell& cell) {
      RowLabel label = rows[k].label;
      label.input = input;
      const std::complex<double> gain = gains.of_row(label);
      const std::complex<double> inverse = 1.0 / gain;
      for (std::complex<double>& value : std::span(cell.values, rows[k].channels * count))
        value *= inverse;
      cell.weight_factor = std::norm(gain);
    };
  };
  rewriter.write(
      {device, kCorrectedAtOnce, true,
       [&](std::span<const Row> batch, const auto& /*progress*/) { rows = batch; }, edit_for},
      [&](double fraction) { clock.report("correcting", fraction); });
}

}  // namespace

SelfcalOutputs::SelfcalOutputs(const SelfcalJob& job) : job_(job), inputs_{job.image.input} {
  const ImageJob& image = job.image;
  inputs_.insert(inputs_.end(), image.more_inputs.begin(), image.more_inputs.end());
  const auto option = [&](const char* name) { return option_name(image.read.front_end, name); };
  check_outputs(image, {{job.gains, FileKind::other},
                        {job.gains_png, FileKind::other},
                        {job.corrected, FileKind::correction}});
  require(job.corrected.empty() || inputs_.size() == 1, option("corrected"),
          " needs a single input");
  if (job.corrected.empty() && !job.corrected_column) return;
  for (const std::filesystem::path& path : inputs_) {
    const std::unique_ptr<RowSource> input = open_observation(path, image.read, {});
    if (input->about.column.empty() && job.corrected_column) {
      fail_at(path, "is UVFITS, which has no columns; expected ", option("corrected"));
    }
    if (!input->about.column.empty() && !job.corrected.empty()) {
      fail_at(path, "is a Measurement Set; expected ", option("corrected_column"));
    }
    rewriter_of(*input);  // This only checks that it can be written.
  }
}

std::unique_ptr<RowRewriter> SelfcalOutputs::rewriter_of(const RowSource& input) const {
  return input.rewriter({job_.corrected, FileKind::correction, input.about.needs_double,
                         job_.corrected_column.value_or(""), true});
}

void SelfcalOutputs::write(const Gains& gains, const JobClock& clock, ImageReport& report) const {
  AntennaNames names;
  for (const std::filesystem::path& path : inputs_) {
    names.push_back(open_observation(path, job_.image.read, {})->antenna_names());
  }
  std::list<StagedFile> staged;
  if (!job_.gains.empty())
    write_gain_table(staged.emplace_back(job_.gains, FileKind::other), gains, names);
  if (!job_.gains_png.empty())
    write_gain_plot(staged.emplace_back(job_.gains_png, FileKind::other), gains, names);
  std::ranges::copy(commit_all(staged), std::back_inserter(report.files));
  if (job_.corrected.empty() && !job_.corrected_column) return;
  for (int k = 0; k < std::ssize(inputs_); ++k) {
    const std::unique_ptr<RowSource> input = open_observation(inputs_[k], job_.image.read, {});
    const std::unique_ptr<RowRewriter> rewriter = rewriter_of(*input);
    correct(report.device, *rewriter, gains, k, clock);
    rewriter->commit(report.warnings);
  }
  if (!job_.corrected.empty()) report.files.push_back(job_.corrected);
}

}  // namespace tilework::detail
