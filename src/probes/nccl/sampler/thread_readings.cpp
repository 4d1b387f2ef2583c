#include <unistd.h>

#include "probes/nccl/sampler/readings.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::sampler {
namespace {

/// Places in a thread's `stat`, counted from the field after its name: see proc(5).
constexpr std::size_t kUserTicks = 11;
constexpr std::size_t kSystemTicks = 12;
constexpr std::size_t kProcessor = 36;

std::optional<std::uint64_t> number_at(const std::vector<std::string_view>& words, std::size_t place) {
  return place < words.size() ? record::number_in(words[place]) : std::nullopt;
}

}  // namespace

std::optional<ThreadReading> read_thread(const std::string& root, std::uint32_t thread) {
  const std::string folder = root + "/proc/self/task/" + std::to_string(thread);
  const std::string stat = record::read_text(folder + "/stat");
  const std::size_t name_start = stat.find('(');
  const std::size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos || name_start > name_end) return std::nullopt;
  const auto figures = record::pieces(std::string_view(stat).substr(name_end + 1), ' ');
  const std::string status = record::read_text(folder + "/status");

  format::ThreadSampleRecord sample{thread, -1, format::kAbsent, format::kAbsent, format::kAbsent};
  const std::string schedstat = record::read_text(folder + "/schedstat");
  const auto scheduled = record::pieces(schedstat, ' ');
  // A kernel that keeps no such figures shows zeros.
  if (number_at(scheduled, 2).value_or(0) > 0) {
    sample.run_ns = number_at(scheduled, 0).value_or(format::kAbsent);
    sample.run_queue_ns = number_at(scheduled, 1).value_or(format::kAbsent);
  } else if (const auto user = number_at(figures, kUserTicks), system = number_at(figures, kSystemTicks);
             user && system) {
    sample.run_ns = (*user + *system) * static_cast<std::uint64_t>(1'000'000'000 / ::sysconf(_SC_CLK_TCK));
  }
  // gVisor fills these with zeros, and no real thread of NCCL's has never slept.
  const auto involuntary = record::number_in(record::value_of(status, "nonvoluntary_ctxt_switches:"));
  const auto voluntary = record::number_in(record::value_of(status, "voluntary_ctxt_switches:"));
  if (sample.run_queue_ns != format::kAbsent || involuntary.value_or(0) + voluntary.value_or(0) > 0) {
    sample.involuntary_switches = involuntary.value_or(format::kAbsent);
    if (const auto cpu = number_at(figures, kProcessor)) sample.cpu = static_cast<std::int32_t>(*cpu);
  }
  return ThreadReading{stat.substr(name_start + 1, name_end - name_start - 1),
                       std::string(record::value_of(status, "Cpus_allowed_list:")), sample};
}

std::optional<std::uint64_t> read_bytes_written(const std::string& root) {
  return record::number_in(record::value_of(record::read_text(root + "/proc/self/io"), "wchar:"));
}

std::vector<NamedThread> nccl_threads(const std::string& root) {
  const std::string folder = root + "/proc/self/task/";
  std::vector<NamedThread> threads;
  for (const std::string& id : record::names_in(folder)) {
    std::string name = record::read_text(folder + id + "/comm");
    const auto number = record::number_in(id);
    if (number && name.starts_with("NCCL "))
      threads.push_back({static_cast<std::uint32_t>(*number), std::move(name)});
  }
  return threads;
}

}  // namespace collsight::sampler
