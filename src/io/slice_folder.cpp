// Reads a folder of pictures as the pages of one scan. Only one file is open at a time.

#include <algorithm>

#include "io/pages.hpp"
#include "io/slice_names.hpp"
#include "io/staged_file.hpp"

namespace tilework::detail {
namespace {

class SliceFolder : public Pages {
 public:
  explicit SliceFolder(const std::filesystem::path& folder) : folder_(folder) {
    SliceNames names = find_slices(list());
    slices_ = std::move(names.slices);
    count = std::ssize(slices_);
    check_formats();
    description.slice_step = names.step;
    for (const std::string& name : names.others) leave_out(name);
  }

  void read(std::int64_t page, std::byte* to) override {
    const std::unique_ptr<Pages> slice = open_slice(slices_[page]);
    for_file(slices_[page], [&] {
      require(slice->format == format, "has changed since it was opened");
      slice->read(0, to);
    });
  }

 private:
  std::vector<std::string> list() const {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error); !error && entry != end(entry);
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    require(!error, "cannot read: ", error.message());
    return names;
  }

  std::unique_ptr<Pages> open_slice(const std::string& name) const {
    return for_file(name, [&] {
      std::unique_ptr<Pages> slice = open_picture(folder_ / name);
      require(slice != nullptr, "is empty, or is not a TIFF, PNG or BMP");
      require(slice->count == 1, "has ", slice->count,
              " pages; expected one slice in each file of a folder, or else that file's own name");
      return slice;
    });
  }

  // The odd slice may be the first, so the format is found by Boyer and Moore's majority vote.
  void check_formats() {
    std::vector<PageFormat> formats;
    std::int64_t lead = 0;
    for (const std::string& name : slices_) {
      const std::unique_ptr<Pages> slice = open_slice(name);
      if (formats.empty()) {
        samples = slice->samples;
        description = slice->description;
        description.has_file_for_each_slice = true;
      }
      formats.push_back(slice->format);
      if (lead == 0) format = slice->format;
      lead += slice->format == format ? 1 : -1;
    }
    const auto odd = std::ranges::find_if(formats, [&](const auto& one) { return one != format; });
    if (odd == formats.end()) return;
    fail_at(slices_[odd - formats.begin()], difference_of(*odd, format), ", as in other slices");
  }

  // A picture of another shape is a preview. One of the slices' shape may be a misnamed slice.
  void leave_out(const std::string& name) {
    const auto has_slice_shape = [&] {
      try {
        return open_slice(name)->format.shape == format.shape;
      } catch (const Error&) {
        return false;  // It cannot be read as a slice.
      }
    };
    require(!has_slice_shape(), "has ", name, ", which has the shape of a slice but is not named ",
            "like ", slices_[0], "; rename it, or move it out of the folder");
    warnings.push_back(name + " is not one of its slices, and was left out");
  }

  std::filesystem::path folder_;
  std::vector<std::string> slices_;
};

}  // namespace

std::unique_ptr<Pages> open_slice_folder(const std::filesystem::path& folder) {
  return std::make_unique<SliceFolder>(folder);
}

}  // namespace tilework::detail
