// The files through which collsight and a worker keep step in one run, so that threads can be found and
// pinned while the ranks stand still.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string_view>
#include <utility>

namespace collsight::lab {

/// The worker's first argument, before the folder of the signals.
constexpr const char* kWorkerFlag = "--lab";

/// Begins the line of a log in which a rank says why it gives up.
constexpr std::string_view kErrorMark = "collsight lab: ";

/// A row for each run that the worker is to make.
inline std::filesystem::path tasks_file(const std::filesystem::path& folder) { return folder / "tasks"; }

/// In the order in which they appear. Those with a rank come from it.
class Signals {
 public:
  Signals(std::filesystem::path folder, std::size_t task) : folder_(std::move(folder)), task_(task) {}

  /// It has connected and warmed up. Gives `pid`, `library`, and its `threads` if ranks share the process.
  [[nodiscard]] std::filesystem::path ready(int rank) const { return file("ready", rank); }
  [[nodiscard]] std::filesystem::path go() const { return file("go", 0); }
  /// Rank 0 has completed that cycle of a sweep.
  [[nodiscard]] std::filesystem::path cycle(int number) const { return file("cycle", number); }
  [[nodiscard]] std::filesystem::path measured(int rank) const { return file("measured", rank); }
  [[nodiscard]] std::filesystem::path release() const { return file("release", 0); }
  /// Its own figures, and then for rank 0 of a sweep a row for each size and cycle.
  [[nodiscard]] std::filesystem::path result(int rank) const { return file("result", rank); }

 private:
  [[nodiscard]] std::filesystem::path file(const char* step, int number) const {
    return folder_ / fmt::format("{}.{}.{}", task_, step, number);
  }

  std::filesystem::path folder_;
  std::size_t task_;
};

}  // namespace collsight::lab
