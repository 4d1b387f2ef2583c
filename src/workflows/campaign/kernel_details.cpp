#include "workflows/campaign/kernel_details.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "model/cost_table.hpp"

namespace collsight::campaign {
namespace {

/// msmodeling's collector takes ten samples of a size in a pass, but one from this size on.
constexpr Bytes kProfiledOnce = Bytes{512} << 10U;
constexpr std::size_t kProfiledSamples = 10;

std::vector<std::filesystem::path> detail_files(const std::filesystem::path& root) {
  std::error_code error;
  if (!is_directory(root, error)) return {root};
  std::vector<std::filesystem::path> files;
  for (std::filesystem::recursive_directory_iterator entry(root, error), end; !error && entry != end;
       entry.increment(error)) {
    if (lowered(entry->path().filename().string()) == "kernel_details.csv") files.push_back(entry->path());
  }
  if (error) throw Error("{}: cannot read: {}", root.string(), error.message());
  std::ranges::sort(files);
  return files;
}

std::vector<double> kernel_durations(const std::filesystem::path& file, Collective collective) {
  Table table(file, {"Type", "Name", "Duration(us)"});
  const std::size_t type = table.column("Type");
  const std::size_t kernel = table.column("Name");
  const std::size_t duration = table.column("Duration(us)");
  const std::string wanted = lowered(kernel_type(collective));
  std::vector<double> durations;
  while (table.next()) {
    if (!lowered(table.text(type)).starts_with(wanted)) continue;
    // The profiler lists such a collective twice.
    if (lowered(table.text(kernel)).find("aivkernel") != std::string::npos) continue;
    const std::optional<double> time_us = table.number(duration);
    if (!time_us || !std::isfinite(*time_us) || *time_us < 0) {
      throw Error(R"({}: Duration(us) is "{}"; expected a time)", table.place(),
                  printable(table.text(duration)));
    }
    if (*time_us > 0) durations.push_back(*time_us);
  }
  return durations;
}

std::vector<std::size_t> samples_by_size(const std::filesystem::path& file, std::size_t rows,
                                         const std::vector<Bytes>& messages,
                                         std::optional<int> samples_each) {
  std::vector<std::size_t> counts(messages.size(), static_cast<std::size_t>(samples_each.value_or(0)));
  if (samples_each) return counts;
  std::ranges::transform(messages, counts.begin(),
                         [](Bytes message) { return message < kProfiledOnce ? kProfiledSamples : 1; });
  const std::size_t usual = std::reduce(counts.begin(), counts.end());
  if (rows == usual) return counts;
  if (rows % messages.size() != 0) {
    throw Error(
        "{}: cannot tell which of its {} belong to which of {}: they are not the {} that msmodeling's "
        "collector takes, and do not divide evenly; give --samples-per-size",
        file.string(), counted(rows, "row"), counted(messages.size(), "size"), usual);
  }
  std::ranges::fill(counts, rows / messages.size());
  return counts;
}

}  // namespace

ProfiledTimes read_kernel_details(const std::filesystem::path& file_or_folder, Collective collective,
                                  const std::vector<Bytes>& messages, std::optional<int> samples_each) {
  using enum measure::BenchNote::Code;
  ProfiledTimes profiled{.times_us = std::vector<std::vector<double>>(messages.size())};
  const std::vector<std::filesystem::path> files = detail_files(file_or_folder);
  if (files.empty()) profiled.notes.push_back({.code = no_profile, .text = file_or_folder});
  for (const std::filesystem::path& file : files) {
    const std::vector<double> durations = kernel_durations(file, collective);
    if (durations.empty()) {
      profiled.notes.push_back({.code = no_kernel, .collective = collective, .text = file});
      continue;
    }
    const std::vector<std::size_t> counts = samples_by_size(file, durations.size(), messages, samples_each);
    std::span<const double> rest = durations;
    for (std::size_t at = 0; at < counts.size(); ++at) {
      const std::span<const double> own = rest.first(std::min(counts[at], rest.size()));
      profiled.times_us[at].insert(profiled.times_us[at].end(), own.begin(), own.end());
      rest = rest.subspan(own.size());
    }
    const std::size_t expected = std::reduce(counts.begin(), counts.end());
    if (expected != durations.size())
      profiled.notes.push_back({other_kernels, durations.size(), 0, collective, expected, file});
  }
  return profiled;
}

}  // namespace collsight::campaign
