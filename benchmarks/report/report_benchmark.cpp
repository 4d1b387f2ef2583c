// The size of a report of 1,024 ranks, and the time until Chromium has drawn it, beside an empty report's.
// With a folder as its argument, it leaves the pages there.
#include <fmt/core.h>

#include <chrono>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/stats/summary.hpp"
#include "output/html/browser.hpp"
#include "output/html/report.hpp"
#include "support/synthetic.hpp"
#include "trace/recording.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;

constexpr int kOpenings = 5;

/// From the start of the navigation until a frame with the whole page has been painted. The window is tall
/// enough to hold every chart.
Nanos drawing_time(Browser& browser, const std::filesystem::path& file) {
  std::vector<Nanos> times;
  for (int opening = 0; opening < kOpenings; ++opening) {
    browser.open(file);
    const double ms = browser.evaluate(
        "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => "
        "done(performance.now()))))");
    times.push_back(from_us(ms * 1e3));
  }
  if (!browser.complaints().empty()) throw Error("{}: {}", file.string(), browser.complaints().front());
  return lower_median(times);
}

std::string page_of(const std::string& title, const SyntheticJob& job) {
  const Scratch recording;
  write_synthetic(recording.path(), job);
  const Trace trace = read_recording(recording.path());
  const Diagnosis diagnosis = diagnose(trace);
  return html_report({.title = title, .diagnosis = diagnosis, .trace = &trace});
}

void measure(const std::filesystem::path& folder) {
  const std::string program = find_browser();
  if (program.empty()) throw Error("no Chromium or Chrome; COLLSIGHT_BROWSER can name one");
  Browser browser(program);
  browser.command("Emulation.setDeviceMetricsOverride",
                  {{"width", 1280}, {"height", 4500}, {"deviceScaleFactor", 1}, {"mobile", false}});
  write_file(folder / "empty.html", html_report({.diagnosis = {}}));
  const Nanos floor = drawing_time(browser, folder / "empty.html");
  fmt::print("{:<10}{:>10}{:>10}{:>10}\n", "Page", "size", "drawn in", "x empty");
  fmt::print("{:<10}{:>10}{:>10}\n", "empty", show_bytes(file_size(folder / "empty.html")), show_time(floor));

  SyntheticJob job{.ranks = 1024, .ranks_per_host = 8, .group = 8, .iterations = 200, .gpu_kernels = true};
  job.faults = {{.rank = 777, .delay = 3ms, .from = 80}};
  for (const Level level : {Level::kernels, Level::steps}) {
    job.level = level;
    const std::filesystem::path file = folder / fmt::format("{}.html", name(level));
    write_file(file, page_of(fmt::format("1,024 made-up ranks at level {}", name(level)), job));
    const Nanos time = drawing_time(browser, file);
    fmt::print("{:<10}{:>10}{:>10}{:>10.1f}\n", name(level), show_bytes(file_size(file)), show_time(time),
               share(time, floor));
  }
}

}  // namespace
}  // namespace collsight::test

int main(int argc, char** argv) try {
  const collsight::test::Scratch scratch;
  collsight::test::measure(argc > 1 ? argv[1] : scratch.path());
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
