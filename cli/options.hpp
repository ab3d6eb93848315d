// Helpers that declare options, and the options that several commands share.
#pragma once

#include <CLI/CLI.hpp>

#include "terminal.hpp"
#include "text.hpp"
#include "tilework/fft.hpp"

namespace tilework::cli {

/// Adds an option and calls `parse` on each of its values. An Error from `parse` becomes a usage
/// error that names the option.
template <class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& type,
                        const std::string& help, const Parse& parse) {
  const auto parse_all = [name, parse](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) parse(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return command.add_option(name, parse_all, help)->type_name(type);
}

/// Adds a numeric option with inclusive limits. The help shows the initial value of `target` as the
/// default, unless it is zero.
template <class Number>
CLI::Option* add_number(CLI::App& command, const std::string& name, const std::string& help,
                        Number& target, std::type_identity_t<Number> min,
                        std::type_identity_t<Number> max) {
  CLI::Option* option = add_parsed(
      command, name, std::is_integral_v<Number> ? "N" : "X", help,
      [&target, min, max](const std::string& text) { target = parse_number(text, min, max); });
  return target == 0 ? option : option->default_str(detail::concat(target));
}

inline CLI::Option* add_path(CLI::App& command, const std::string& name, const std::string& help,
                             std::filesystem::path& target) {
  return add_parsed(command, name, "FILE", help, [&target](const std::string& text) {
    detail::require(!text.empty(), "the file's name is empty");
    target = text;
  });
}

/// The options of every command that computes: the device, the thread count and the report's
/// format.
class CommonOptions {
 public:
  void add_to(CLI::App& command) {
    add_parsed(command, "--device", "auto|cpu|cuda|cuda:N",
               "Device to run on; auto uses a GPU if there is one",
               [this](const std::string& typed) { choose(typed, threads_); });
    add_number(command, "--threads", "Number of CPU threads; the default is one per core", threads_,
               1, 4096);
    command.add_flag("--json", json_, "Print the report as one JSON object");
  }

  /// Takes a device's name, and a number of threads, which is zero for the default.
  void choose(const std::string& device, int threads) {
    const std::string text = CLI::ignore_case(trimmed(device));
    kind_ = text.starts_with("cuda:") ? "cuda" : text;
    if (kind_ != text) index_ = parse_number(text.substr(5), 0, 1023);
    detail::require(kind_ == "auto" || kind_ == "cpu" || kind_ == "cuda", "'", device,
                    "' is not auto, cpu, cuda or cuda:N");
    threads_ = threads;
  }

  void add_no_mpi(CLI::App& command) {
    command.add_flag("--no-mpi", no_mpi_,
                     "Run the whole job in this process, even under mpirun or srun");
  }

  Device device(const Ranks& ranks = {}) const {
    if (index_) return Device::cuda(*index_);
    const Device device = kind_ == "cpu" ? ranks.cpu() : ranks.device();
    // If there is no usable GPU, Device::cuda() throws an Error that gives the reason.
    if (kind_ == "cuda" && device.is_cpu()) return Device::cuda();
    return device.is_cpu() && threads_ > 0 ? Device::cpu(threads_) : device;
  }

  /// The same for a job with FFTs. Unless a GPU was asked for, one without cuFFT is passed over.
  Device fft_device(const Ranks& ranks = {}) const {
    const Device chosen = device(ranks);
    if (chosen.is_cpu() || index_ || kind_ == "cuda" || why_no_gpu_fft().empty()) return chosen;
    print_message("warning", "using the CPU, because " + why_no_gpu_fft());
    return threads_ > 0 ? Device::cpu(threads_) : ranks.cpu();
  }

  int threads() const { return threads_; }
  bool json() const { return json_; }
  bool uses_mpi() const { return !no_mpi_; }

 private:
  std::string kind_ = "auto";
  std::optional<int> index_;
  int threads_ = 0;
  bool json_ = false;
  bool no_mpi_ = false;
};

CLI::App* add_image(CLI::App& app, ImageJob& job, CommonOptions& common);
CLI::App* add_selfcal(CLI::App& app, SelfcalJob& job, CommonOptions& common);
CLI::App* add_predict(CLI::App& app, PredictJob& job, CommonOptions& common);
CLI::App* add_simulate(CLI::App& app, SimulateJob& job, CommonOptions& common);

}  // namespace tilework::cli
