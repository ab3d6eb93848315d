// Messages, the progress bar, and Ctrl-C.
#pragma once

#include <chrono>
#include <exception>
#include <string>
#include <string_view>

namespace tilework::cli {

/// Text from a file or its name, with control characters replaced so that it stays one inert line.
std::string printable(std::string_view text);

/// "tilework: <kind>: <message>", as one line on standard error.
void print_message(std::string_view kind, std::string_view message);

/// Thrown from the progress bar after a signal, so that the job removes its temporary files.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(int signal) : signal_(signal) {}
  int signal() const { return signal_; }
  const char* what() const noexcept override { return "interrupted"; }

 private:
  int signal_;
};

/// The first SIGINT, SIGTERM or SIGHUP then ends a job at its next report, and a second at once.
void catch_signals();

/// Draws on standard error if that is a terminal and the work has lasted, and clears up after.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void operator()(std::string_view stage, double fraction);

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(250);
  bool drawn_ = false;
};

}  // namespace tilework::cli
