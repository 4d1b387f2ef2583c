// What `collsight jobs` takes on a folder of made-up jobs of 8 ranks, each tenth of which has a late rank.
// Usage: jobs_benchmark [JOBS...]
#include "../import/cost.hpp"
#include "base/text.hpp"
#include "support/shell.hpp"
#include "support/synthetic.hpp"

namespace {

using namespace collsight;

void measure(int jobs, bool flat, bool with_ids) {
  const test::Scratch scratch;
  for (int job = 0; job < jobs; ++job) {
    const std::string id = std::to_string(job);
    test::SyntheticJob made{.ranks = 8, .iterations = 300, .began = std::chrono::minutes{job}};
    if (with_ids) made.process = {{"job", id}};
    if (job % 10 == 0) made.faults = {{.rank = 3, .delay = std::chrono::milliseconds{3}}};
    test::write_synthetic(scratch / "jobs" / (flat ? "" : id), made);
  }
  const benchmark::ReadingCost cost = benchmark::cost_of(
      fmt::format(R"('{}' jobs "$0/jobs" > "$0/out")", test::built("bin/collsight").string()), scratch.path(),
      1);
  if (jobs > 10 &&
      scratch.read("out").find(fmt::format("{} of its {} jobs", (jobs + 9) / 10, jobs)) == std::string::npos)
    throw Error("wrong list: {}", scratch.read("out"));
  fmt::print("{:>6}{:>9}{:>6}{:>10}{:>10}\n", jobs, flat ? "one" : "each", with_ids ? "yes" : "no",
             show_time(cost.time), show_bytes(cost.memory));
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<int> counts{1, 100, 1000};
  if (argc > 1) counts.clear();
  for (const char* word : std::span(argv + 1, argv + argc))
    counts.push_back(to_number<int>(word).value_or(1));
  fmt::print("{:>6}{:>9}{:>6}{:>10}{:>10}\n", "jobs", "folder", "ids", "time", "memory");
  for (const bool flat : {false, true}) {
    for (const bool with_ids : {true, false}) {
      for (const int jobs : counts) measure(jobs, flat, with_ids);
    }
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
