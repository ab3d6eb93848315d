// Checks that an output may be written, and replaces it atomically by a rename.

#include "io/staged_file.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <system_error>

#include "io/flush.hpp"
#include "tilework/detail/core/memory.hpp"

namespace tilework::detail {
namespace fs = std::filesystem;
namespace {

void check_write(const fs::path& path, const std::error_code& error) {
  if (error) fail_at(path, "cannot write: ", error.message());
}

// Unlike weakly_canonical() alone, this follows a link to a file that does not exist yet.
fs::path resolved(const fs::path& path) {
  constexpr int kMaxLinks = 40;  // This is Linux's limit.
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  std::error_code absent;
  for (int links = 0; !error && links < kMaxLinks && fs::is_symlink(target, absent); ++links) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  if (!error) target = fs::weakly_canonical(target, error);
  check_write(path, error);
  return target;
}

void require_replaceable(const fs::path& path, const fs::path& target, FileKind kind) {
  std::error_code absent;
  const fs::file_status status = fs::status(target, absent);
  const bool replaces_set = kind == FileKind::simulated_set && kind_of_file(target) == kind;
  if (!target.has_filename() || (fs::is_directory(status) && !replaces_set)) {
    fail_at(path, "cannot write: it is a folder");
  }
  const fs::path folder = target.parent_path();
  if (fs::exists(folder / "table.dat", absent) && fs::exists(folder / "table.info", absent)) {
    fail_at(
        path,
        "is inside a Measurement Set or another of casacore's tables; expected a path outside it");
  }
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status) && !replaces_set)
    fail_at(path, "cannot write: it is not a regular file");
  // access() alone would let root replace anything.
  const auto writable = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  if ((status.permissions() & writable) == fs::perms::none || access(target.c_str(), W_OK) != 0) {
    fail_at(path, "cannot write: it is write-protected");
  }
  if (const FileKind old = kind_of_file(target); old != kind && old != FileKind::other) {
    fail_at(path, "holds ", description_of(old), ", which this output would replace; expected ",
            "another name, or the file to be removed first");
  }
}

}  // namespace

StagedFile::StagedFile(const fs::path& path, FileKind kind) : path_(path) {
  require(!path.empty(), "an output's name is empty");
  for (const char* extension : {".gz", ".bz2", ".xz", ".zst", ".zip", ".fz"}) {
    if (extension_of(path) != extension) continue;
    fail_at(path, "its name promises ", extension, " compression, which tilework does not write; ",
            "expected a name without it");
  }
  target_ = resolved(path);
  require_replaceable(path, target_, kind);
  // The temporary is a folder, because CFITSIO will only create a file that does not exist.
  std::string name = target_.parent_path() / ".tilework-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) check_write(path, last_error());
  folder_ = name;
}

StagedFile::~StagedFile() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void require_room(const fs::path& path, const fs::path& folder, double bytes) {
  std::error_code unknown;  // The space is then the largest number.
  auto room = static_cast<double>(fs::space(folder, unknown).available);
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0) {
    room = std::min(room, static_cast<double>(limit.rlim_cur));
  }
  if (bytes > room) {
    fail_at(path, "cannot write: it needs ", format_bytes(bytes), ", and there is room for ",
            format_bytes(room));
  }
}

void StagedFile::commit() const {
  // Without the flush, a crash could leave the new name on a file with no content.
  check_write(path_, flush_to_disk(temporary()));
  std::error_code error;
  const bool is_folder = fs::is_directory(temporary(), error);
  if (is_folder) {
    for (const auto& entry : fs::recursive_directory_iterator(temporary())) {
      check_write(path_, flush_to_disk(entry.path()));
    }
  }
  const fs::path replaced = folder_ / "replaced";
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) {
    // Only root may change a file's owner, but the group can often be kept. If it cannot, the new
    // group does not inherit the old group's permissions.
    const bool has_group = chown(temporary().c_str(), old.st_uid, old.st_gid) == 0 ||
                           chown(temporary().c_str(), -1, old.st_gid) == 0;
    const mode_t mode = old.st_mode | (is_folder ? S_IXUSR : 0);
    chmod(temporary().c_str(), mode & (has_group ? 0777 : 0707));
    if (is_folder)
      fs::rename(target_, replaced, error);  // A folder cannot be renamed over another.
  }
  fs::rename(temporary(), target_, error);
  if (std::error_code absent; error) fs::rename(replaced, target_, absent);
  check_write(path_, error);
  // Flushing the folder makes the rename durable. Only an I/O error is reported, because some file
  // systems cannot flush a folder and some users cannot read it.
  error = flush_to_disk(target_.parent_path());
  if (error == std::errc::io_error) check_write(path_, error);
}

std::vector<fs::path> commit_all(const std::list<StagedFile>& files) {
  // Some file systems report a full disk only at a flush, and then no file may have been replaced.
  for (const StagedFile& staged : files)
    check_write(staged.path(), flush_to_disk(staged.temporary()));
  std::vector<fs::path> names;
  for (const StagedFile& staged : files) {
    staged.commit();
    names.push_back(staged.path());
  }
  return names;
}

fs::path check_output(const fs::path& path, FileKind kind, const std::vector<fs::path>& inputs) {
  std::error_code absent;
  const fs::path target = path.empty() ? path : resolved(path);
  for (fs::path part = target; part.has_relative_path(); part = part.parent_path()) {
    for (const fs::path& input : inputs) {
      if (!fs::equivalent(part, input, absent)) continue;
      fail_at(path, part == target ? "is" : "is inside",
              " the input; expected another name for the output");
    }
  }
  return StagedFile(path, kind).target();
}

}  // namespace tilework::detail
