#include "workflows/lab/known_fields.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "workflows/lab/study.hpp"
#include "workflows/lab/toml_tree.hpp"

namespace collsight::lab {
namespace {

constexpr std::array kThreadFields{"pid", "tid", "thread_name", "cpus_allowed_list", "observed_cpu"};

std::set<std::string, std::less<>> fields_of(const Setup& setup) {
  std::set<std::string, std::less<>> names{"rows"};
  const auto add_if = [&names](bool wanted, std::initializer_list<const char*> more) {
    if (wanted) names.insert(more.begin(), more.end());
  };
  const bool own = setup.workload == LabWorkload::command;
  add_if(own, {"total_us"});
  add_if(!own, {"ranks", "iterations", "correct", "wrong"});
  add_if(setup.workload == LabWorkload::loop, {"bytes", "host_us", "total_us"});
  add_if(setup.workload == LabWorkload::sweep,
         {"cycles", "cycle", "size_bytes", "time_us", "algbw_GBs", "busbw_GBs", "in_place_wrong"});
  add_if(setup.delay_us.has_value(), {"delay_us", "delay_min_bytes", "send_calls", "recv_calls", "send_bytes",
                                      "recv_bytes", "delayed_calls"});
  add_if(setup.delay_us && !own, {"applied_delay_us"});
  add_if(!setup.pin_threads.empty(), {"target_threads", "target_masks", "pin_verified", "burner"});
  add_if(setup.records(), {"why_verdict", "why_cause", "why_rank", "why_summary"});
  add_if(!setup.range.empty(), {"range", "range_us", "gpu_ops", "nccl_kernels", "top_calls"});
  add_if(!setup.range.empty() && setup.workload == LabWorkload::loop, {"expected_min_gpu_ops"});
  return names;
}

}  // namespace

KnownFields::KnownFields(const StudyPart& part) {
  std::set<std::string, std::less<>> labels{"case", "replicate", "sample"};
  for (const StudyCase& each : part.cases) {
    for (const auto& [name, level] : each.factors) labels.insert(name);
    measured_.merge(fields_of(each.setup));
    if (each.setup.looks > 0) of_threads_.insert(kThreadFields.begin(), kThreadFields.end());
  }
  if (!of_threads_.empty()) of_threads_.insert(labels.begin(), labels.end());
  measured_.insert(labels.begin(), labels.end());
  const auto built_in = measured_;
  for (const StudyCase& each : part.cases) {
    if (each.setup.workload != LabWorkload::command) continue;
    for (const auto& [name, pattern] : each.setup.metrics) {
      if (!is_identifier(name) || built_in.contains(name) || is_of_threads(name)) {
        throw Error("{}: a metric needs a name of its own, of letters, digits and _",
                    each.setup.place_of(name));
      }
      measured_.insert(name);
    }
  }
}

bool KnownFields::is_of_threads(std::string_view name) { return std::ranges::count(kThreadFields, name) > 0; }

void KnownFields::require(const TomlNode& node, std::string_view name, bool of_threads) const {
  if (of_threads ? has_for_threads(name) : has(name)) return;
  const auto& there = of_threads ? of_threads_ : measured_;
  if (there.empty()) throw node.error("threads are seen only with looks = 1 or more");
  throw node.error(fmt::format("no field \"{}\" here; there are {}", name,
                               joined(std::vector(there.begin(), there.end()), ", ")));
}

}  // namespace collsight::lab
