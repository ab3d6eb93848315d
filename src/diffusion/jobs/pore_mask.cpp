// Reads a scan, thresholds it if it is grey, and converts its labels into a pore mask.

#include "diffusion/jobs/pore_mask.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/scan_file.hpp"
#include "tilework/core/number_types.hpp"
#include "tilework/detail/core/arithmetic.hpp"

namespace tilework::detail {
namespace {

constexpr std::size_t kMaxListed = 32;

// Converts a scan's voxel values into a mask, and records the labels that it finds.
class Labeller {
 public:
  Labeller(const std::vector<Phase>& phases, NumberType type)
      : wanted_(phases), is_seen_(phases.size()), is_float_(type == NumberType::float32) {}

  void add(const AnyView& numbers, std::vector<std::uint8_t>& mask) {
    mask.resize(mask.size() + numbers.size());
    with_number_type(numbers.type(), [&]<class T>(T /*type*/) {
      add(static_cast<const T*>(numbers.data()), numbers.size(),
          mask.data() + mask.size() - numbers.size());
    });
  }

  // Merges in the labels that the other ranks have found.
  void join(const Ranks& ranks) {
    struct Found {
      std::array<double, kMaxListed + 1> labels;
      std::size_t count;
    } local{{}, found_.size()};
    std::ranges::copy(found_, local.labels.begin());
    for (const Found& other : ranks.gather(local)) {
      for (std::size_t k = 0; k < other.count; ++k) note(other.labels.at(k));
    }
    for (auto&& is_seen : is_seen_) is_seen = ranks.reduce(is_seen ? 1 : 0, maximum<int>) == 1;
  }

  bool has_found(double label) const { return std::ranges::count(found_, label) > 0; }

  void finish(std::vector<std::string>& warnings) {
    const bool are_many = found_.size() > kMaxListed;
    std::ranges::sort(found_, [](double a, double b) { return a < b || (a == a && b != b); });
    std::string list;
    for (const double label : found_) list += (list.empty() ? "" : ", ") + text_of(label);
    if (are_many) list += " and more, so it may not be segmented: a grey scan needs --threshold";
    require(!wanted_.empty(), "say which label is pore, with --pore. Its labels are ", list);
    for (std::size_t k = 0; k < wanted_.size(); ++k) {
      require(is_seen_[k], "has no voxel with the label ", text_of(wanted_[k].label),
              ". Its labels are ", list);
    }
    if (!are_many) return;
    warnings.push_back(concat("it has over ", kMaxListed, " labels, so it may not be segmented"));
  }

 private:
  std::string text_of(double label) const {
    std::array<char, 400> text{};
    char* const last = text.data() + text.size();
    constexpr auto kFixed = std::chars_format::fixed;
    return {text.data(),
            is_float_ ? std::to_chars(text.data(), last, static_cast<float>(label), kFixed).ptr
                      : std::to_chars(text.data(), last, label, kFixed).ptr};
  }

  template <class T>
  void add(const T* numbers, std::int64_t count, std::uint8_t* mask) {
    for (std::int64_t k = 0; k < count; ++k) {
      mask[k] = k > 0 && numbers[k] == numbers[k - 1] ? mask[k - 1]
                                                      : note(static_cast<double>(numbers[k]));
    }
  }

  // Records a label, and returns 1 plus the number of its phase, or 0 if it does not conduct.
  std::uint8_t note(double label) {
    const auto is_label = [&](double other) {
      return other == label || (std::isnan(other) && std::isnan(label));
    };
    if (found_.size() <= kMaxListed && std::ranges::none_of(found_, is_label)) {
      found_.push_back(label);
    }
    std::uint8_t phase = 0;
    for (std::size_t k = 0; k < wanted_.size(); ++k) {
      // Users type labels as they are printed, so in a float scan 0.1 means the float nearest to
      // 0.1.
      const auto [wanted, diffusivity] = wanted_[k];
      if (label != (is_float_ ? static_cast<float>(wanted) : wanted)) continue;
      is_seen_[k] = true;
      if (diffusivity > 0) phase = static_cast<std::uint8_t>(k + 1);
    }
    return phase;
  }

  std::vector<Phase> wanted_;
  std::vector<bool> is_seen_;
  std::vector<double> found_;
  bool is_float_;
};

// Labels each voxel with the number of thresholds that its value reaches.
class Thresholds {
 public:
  explicit Thresholds(std::vector<double> values) : values_(std::move(values)) {
    require(values_.size() < kMaxListed, "there are ", values_.size(),
            " thresholds; expected fewer than ", kMaxListed);
    for (const double value : values_) {
      require(std::isfinite(value), "a threshold is ", value, "; expected a finite number");
    }
    std::ranges::sort(values_);
  }

  bool empty() const { return values_.empty(); }

  // The result is valid until the next call.
  AnyView labels_of(const AnyView& numbers) {
    labels_.assign(numbers.size(), 0);
    with_number_type(numbers.type(),
                     [&]<class T>(T /*type*/) { label(static_cast<const T*>(numbers.data())); });
    return {Device::cpu(), NumberType::uint8, labels_.data(), {numbers.size()}};
  }

  // A threshold that divides nothing is in the wrong unit, or is mistyped.
  void require_each_divides(const Labeller& labeller) const {
    for (std::size_t label = 0; label <= values_.size(); ++label) {
      if (labeller.has_found(static_cast<double>(label))) continue;
      const std::string low = label == 0 ? "" : concat("at or above ", values_[label - 1]);
      const std::string high = label == values_.size() ? "" : concat("below ", values_[label]);
      fail("has no voxel ", low, low.empty() || high.empty() ? "" : " and ", high,
           "; choose a threshold between the peaks that `tilework histogram` shows");
    }
  }

 private:
  template <class T>
  void label(const T* numbers) {
    // As with labels, 0.1 in a float scan means the float nearest to 0.1.
    using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
    const std::int64_t count = std::ssize(labels_);
    require(std::none_of(numbers, numbers + count, [](T value) { return std::isnan(value); }),
            "holds NaN, which is on neither side of a threshold; expected a number in each voxel");
    std::uint8_t* const labels = labels_.data();
    for (const double value : values_) {
      const auto threshold = static_cast<Real>(value);
      for (std::int64_t k = 0; k < count; ++k) {
        labels[k] += static_cast<Real>(numbers[k]) >= threshold ? 1 : 0;
      }
    }
  }

  std::vector<double> values_;
  std::vector<std::uint8_t> labels_;
};

std::vector<Phase> phases_of(const TortuosityJob& job) {
  std::vector<Phase> phases = job.phases;
  for (const double label : job.pore_labels) phases.push_back({label, 1});
  if (phases.empty() && !job.thresholds.empty()) phases.push_back({0, 1});
  require(phases.size() <= 255, "there are ", phases.size(), " phases; expected at most 255");
  for (const Phase& phase : phases) {
    require(std::isfinite(phase.diffusivity) && phase.diffusivity >= 0, "the label ", phase.label,
            " has the diffusivity ", phase.diffusivity, "; expected zero or more");
    for (const Phase& other : phases) {
      require(other.label != phase.label || other.diffusivity == phase.diffusivity, "the label ",
              phase.label, " has the diffusivities ", phase.diffusivity, " and ", other.diffusivity,
              "; expected one");
    }
  }
  return phases;
}

}  // namespace

PoreMask read_pore_mask(const TortuosityJob& job, const JobClock& clock) {
  constexpr std::int64_t kChunkVoxels = 1 << 20;
  Thresholds thresholds(job.thresholds);
  const std::vector<Phase> phases = phases_of(job);
  ScanFile file(job.input, job.raw);
  const std::vector<std::int64_t>& shape = file.shape();
  if (shape.size() < 2 || shape.size() > 3 || file.size() == 0) {
    fail_at(job.input, "has shape ", format_shape(shape),
            "; expected two or three axes, and at least one voxel");
  }
  const std::int64_t slices = file.fortran_order() ? shape.back() : shape.front();
  PoreMask mask{{},
                shape,
                file.fortran_order(),
                file.warnings(),
                job.ranks.share_of(slices),
                file.description()};
  if (file.has_pages() && shape.size() == 2) {
    mask.warnings.emplace_back("it has one page, so it is solved in two dimensions");
  }

  for (const Phase& phase : phases) mask.diffusivities.push_back(phase.diffusivity);
  Labeller labeller(phases, thresholds.empty() ? file.type() : NumberType::uint8);
  const std::int64_t start = mask.slices.begin[0] * (file.size() / slices);
  const std::int64_t size = mask.slices.size() * (file.size() / slices);
  std::vector<double> buffer(min(kChunkVoxels, size));
  for (std::int64_t first = 0; first < size; first += kChunkVoxels) {
    const std::int64_t count = min(kChunkVoxels, size - first);
    file.read(start + first, count, buffer.data());
    mask.phases.reserve(size);  // This waits for a read, in case the header's shape is false.
    const AnyView numbers(Device::cpu(), file.type(), buffer.data(), {count});
    for_file(job.input, [&] {
      labeller.add(thresholds.empty() ? numbers : thresholds.labels_of(numbers), mask.phases);
    });
    clock.report("reading", static_cast<double>(first + count) / static_cast<double>(size));
  }
  labeller.join(job.ranks);
  for_file(job.input, [&] {
    if (!thresholds.empty()) thresholds.require_each_divides(labeller);
    labeller.finish(mask.warnings);
  });
  return mask;
}

}  // namespace tilework::detail
