#include "io/staged_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace tilework::detail {
namespace fs = std::filesystem;
namespace {

void check_write(const fs::path& path, const std::error_code& error) {
  if (error) fail_at(path, "cannot write: ", error.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

StagedFile::StagedFile(const fs::path& path) : path_(path) {
  require(!path.empty(), "an output's name is empty");
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path, error), error);
  check_write(path, error);
  const fs::file_status status = fs::status(target_, error);
  if (!target_.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    fail_at(
        path, "cannot write: it is ",
        fs::is_directory(status) || !target_.has_filename() ? "a folder" : "not a regular file");
  }
  // A folder, because CFITSIO will only create a file that does not exist.
  std::string name = target_.parent_path() / ".tilework-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) check_write(path, last_error());
  folder_ = name;
}

StagedFile::~StagedFile() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void StagedFile::commit() const {
  // Without the flush, a crash could leave the new name on a file with no content.
  const int descriptor = open(temporary().c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) check_write(path_, last_error());
  std::error_code error = fsync(descriptor) == 0 ? std::error_code{} : last_error();
  close(descriptor);
  if (!error) fs::rename(temporary(), target_, error);
  check_write(path_, error);
}

fs::path check_output(const fs::path& path, std::initializer_list<fs::path> inputs) {
  const StagedFile trial(path);
  for (const fs::path& input : inputs) {
    std::error_code absent;
    if (fs::equivalent(path, input, absent)) {
      fail_at(path, "is the input; expected another name for the output");
    }
  }
  return trial.target();
}

}  // namespace tilework::detail
