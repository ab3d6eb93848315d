// What libFuzzer's targets share. docs/testing.md says how to run them.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>

#include "tilework/core.hpp"

namespace tilework::testing {

/// It is removed with the object.
class Folder {
 public:
  Folder() { std::filesystem::create_directory(path_); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const char* name) const { return path_ / name; }

  std::filesystem::path write(const char* name, std::span<const std::byte> bytes) const {
    std::ofstream(path_ / name, std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / detail::concat("tilework-fuzz-", getpid());
};

template <class Step>
void allowing_errors(const Step& step) try {
  step();
} catch (const Error&) {
  return;  // The right end of most tries.
}

/// Each target defines it.
void try_input(std::span<const std::byte> input);

}  // namespace tilework::testing
