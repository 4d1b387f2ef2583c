// The time for each kernel under the kernel probe against bare CUPTI activity tracing. A process can have
// only one client, so each figure is a run of cupti_launches, and the clients take turns.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/stats/summary.hpp"

namespace {

namespace fs = std::filesystem;

struct Client {
  std::string name;
  std::string command;
  std::vector<double> wall_ns;
  std::vector<double> cpu_ns;
};

void run_once(Client& client, const fs::path& output) {
  FILE* pipe = ::popen(client.command.c_str(), "r");
  const bool answered = pipe != nullptr && std::fscanf(pipe, "%lf %lf", &client.wall_ns.emplace_back(),
                                                       &client.cpu_ns.emplace_back()) == 2;
  if (pipe == nullptr || ::pclose(pipe) != 0 || !answered)
    throw std::runtime_error(client.command + " failed");
  std::uintmax_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(output))
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  // A probe that gave up would look cheap.
  constexpr std::uintmax_t kLeastBytes = 1 << 20;
  if (client.name.starts_with("probe") && bytes < kLeastBytes)
    throw std::runtime_error(client.name + " traced too little");
  fs::remove_all(output);
}

void print_ratio(const std::vector<double>& times, const std::vector<double>& bare) {
  std::vector<double> ratios(times.size());
  for (std::size_t at = 0; at < times.size(); ++at) ratios[at] = times[at] / bare[at];
  const collsight::Interval interval = collsight::median_interval(ratios);
  std::printf("  %5.0f ns, %.3f (%.3f to %.3f)", collsight::median(times), collsight::median(ratios),
              interval.low, interval.high);
}

}  // namespace

int main(int count, char** arguments) try {
  const int rounds = count > 1 ? std::stoi(arguments[1]) : 9;
  const fs::path tools = fs::canonical("/proc/self/exe").parent_path();
  const fs::path output = fs::temp_directory_path() / ("cupti-benchmark-" + std::to_string(::getpid()));
  ::setenv("PROBE", (tools.parent_path() / "lib/libcollsight-cupti.so").c_str(), 1);
  ::setenv("LAUNCHES", (tools / "cupti_launches").c_str(), 1);
  ::setenv("VTIMELINE_LOGGER_DIR", output.c_str(), 1);
  ::unsetenv("COLLSIGHT_DIR");
  const std::string launches = R"("$LAUNCHES" 150000)";
  const std::string injected =
      R"(COLLSIGHT_DIR="$VTIMELINE_LOGGER_DIR" CUDA_INJECTION64_PATH="$PROBE" )" + launches;
  std::vector<Client> clients{{"bare CUPTI", launches + " bare"},
                              {"untraced", launches},
                              {"probe", injected},
                              {"probe, launch times", "COLLSIGHT_GPU_LAUNCH_TIMES=1 " + injected},
                              {"probe, VTimeline log", launches + R"( "$PROBE")"}};
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < clients.size(); ++turn) {
      fs::create_directories(output);
      run_once(clients[(round + turn) % clients.size()], output);
    }
  }
  std::puts("Wall time and CPU time for each kernel, with the ratio to bare CUPTI and its 95% interval");
  for (const Client& client : clients) {
    std::printf("%-23s", client.name.c_str());
    print_ratio(client.wall_ns, clients.front().wall_ns);
    print_ratio(client.cpu_ns, clients.front().cpu_ns);
    std::puts("");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "cupti_benchmark: %s\n", error.what());
  return 2;
}
