// The metadata that ImageJ, OME and tifffile write in a TIFF's ImageDescription tag.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilework::detail {

/// The first page's description, and its resolution tags in pixels per unit length.
struct TiffDescription {
  std::string text;
  double x_resolution = 0;  // Both are 0 if the file has none.
  double y_resolution = 0;
  bool has_file_for_each_slice = false;  // If so, the text may describe one slice or all of them.
  std::int64_t slice_step = 1;           // The difference between the numbers of such files.
};

/// Returns the number of pages that ImageJ or tifffile says the file has, where a page has this
/// many samples. It is 1 if neither says.
double described_pages(const TiffDescription& description, std::int64_t page_samples);

/// Returns the shape of the scan made of `pages` pages of shape (height, width), with `samples`
/// samples per pixel. Throws unless the description makes them one picture or one volume.
std::vector<std::int64_t> described_shape(const TiffDescription& description, std::int64_t pages,
                                          const std::vector<std::int64_t>& page_shape, int samples);

/// The spacing of slices, rows and columns, in a common unit. It is 0 for an axis not described.
struct DescribedSpacing {
  double z = 0;
  double y = 0;
  double x = 0;
};

DescribedSpacing described_spacing(const TiffDescription& description);

}  // namespace tilework::detail
