// A histogram as a picture, with the ends of both axes written beside them.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "io/image_writers.hpp"

namespace tilework::detail {
namespace {

constexpr int kPlotWidth = 1024;
constexpr int kPlotHeight = 480;
constexpr int kDot = 3;  // Pixels to a dot of a glyph, which is 3 by 5 dots.
constexpr int kAdvance = 4 * kDot;
constexpr int kGlyphHeight = 5 * kDot;
constexpr int kLeft = 14 * kAdvance;
constexpr int kMargin = 3 * kGlyphHeight;

// Places on write_png's scale of colours.
constexpr double kBar = 0.72;
constexpr double kInk = 1;

// An octal digit for each row of dots, from the top.
constexpr std::string_view kCharacters = "0123456789.-+e";
constexpr std::array kGlyphs{075557, 026227, 071747, 071717, 055711, 074717, 074757,
                             071111, 075757, 075717, 000002, 000700, 002720, 075747};

// Rows count upwards from the foot of the plot, and columns from its left edge.
class Canvas {
 public:
  void paint(int x, int y, int width, int height, double colour) {
    for (int row = y; row < y + height; ++row) {
      std::fill_n(&pixels_(kMargin + row, kLeft + x), width, colour);
    }
  }

  /// `anchor` is the share of the text that lies left of `x`.
  void write(const std::string& text, int x, int y, double anchor) {
    x -= static_cast<int>(anchor * kAdvance * static_cast<double>(text.size()));
    for (const char character : text) {
      const int glyph = kGlyphs.at(kCharacters.find(character));
      for (int dot = 0; dot < 15; ++dot) {
        if ((glyph >> dot & 1) != 0)
          paint(x + (2 - dot % 3) * kDot, y + dot / 3 * kDot, kDot, kDot, kInk);
      }
      x += kAdvance;
    }
  }

  View<const double, 2> pixels() const { return pixels_; }

 private:
  Array<double, 2> pixels_{Device::cpu(1),
                           {kPlotHeight + 2 * kMargin, kLeft + kPlotWidth + kMargin}};
};

// In no locale, so that it has only the characters above.
std::string label(double value, int digits) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::general, digits)
                           .ptr};
}

}  // namespace

void write_bar_chart(const StagedFile& staged, const std::vector<double>& heights, double low,
                     double high) {
  double top = 0;
  double foot = 0;
  for (const double height : heights) {
    if (!std::isfinite(height)) continue;
    top = std::max(top, height);
    foot = std::min(foot, height);
  }
  if (top == foot) top = 1;
  const double size = std::max(top, -foot);
  const auto row_of = [&](double height) {
    const double share =
        (std::clamp(height, foot, top) / size - foot / size) / (top / size - foot / size);
    return static_cast<int>(std::lround(share * kPlotHeight));
  };

  Canvas canvas;
  const std::int64_t bins = std::ssize(heights);
  const int zero = row_of(0);
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    if (std::isnan(heights[bin]) || heights[bin] == 0) continue;
    // Bins that share a column show their tallest, and none that has anything is invisible.
    const auto left = static_cast<int>(bin * kPlotWidth / bins);
    const auto width = static_cast<int>((bin + 1) * kPlotWidth / bins) - left;
    const int length = std::max(std::abs(row_of(heights[bin]) - zero), 1);
    canvas.paint(left, heights[bin] > 0 ? zero : zero - length,
                 width > 4 ? width - 1 : std::max(width, 1), length, kBar);
  }
  canvas.paint(-2, -2, 1, kPlotHeight + 2, kInk);
  canvas.paint(-2, -2, kPlotWidth + 2, 1, kInk);
  canvas.write(label(top, 6), -kAdvance / 2, kPlotHeight - kGlyphHeight, 1);
  canvas.write(label(foot, 6), -kAdvance / 2, 0, 1);
  int digits = 6;
  while (digits < 17 && label(low, digits - 1) == label(high, digits - 1)) ++digits;
  canvas.write(label(low, digits), 0, -2 * kGlyphHeight, 0);
  canvas.write(label(high, digits), kPlotWidth, -2 * kGlyphHeight, 1);
  write_png(staged, canvas.pixels(), {.scale = PngScale::linear});
}

}  // namespace tilework::detail
