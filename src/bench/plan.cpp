#include "bench/plan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::bench {

std::vector<Call> calls_of(const Plan& plan, int ranks) {
  std::vector<Call> calls;
  for (const Bytes size : plan.sizes) {
    for (const Collective collective : plan.collectives) {
      const Call call = call_of_size(collective, size, ranks);
      if (call.count > 0) calls.push_back(call);
    }
  }
  std::ranges::stable_partition(calls,
                                [](const Call& call) { return call.collective != Collective::all_to_all; });
  return calls;
}

std::vector<std::string> to_arguments(const Plan& plan) {
  std::vector<std::string> arguments{"measurements=" + plan.measurements.string(),
                                     "progress=" + plan.progress.string(),
                                     fmt::format("time_limit_ns={}", plan.time_limit.count())};
  for (const Collective collective : plan.collectives) {
    arguments.push_back(fmt::format("collective={}", name(collective)));
  }
  for (const Bytes size : plan.sizes) arguments.push_back(fmt::format("size={}", size));
  for (const Fault& fault : plan.faults) arguments.push_back("fault=" + show_fault(fault));
  return arguments;
}

Plan plan_from_arguments(std::span<const std::string> arguments) {
  Plan plan;
  for (const std::string& argument : arguments) {
    const std::string key(split(argument, '=').front());
    const std::string value = argument.substr(std::min(argument.size(), key.size() + 1));
    if (key == "measurements") {
      plan.measurements = value;
    } else if (key == "progress") {
      plan.progress = value;
    } else if (key == "time_limit_ns") {
      plan.time_limit = Nanos{to_number<std::int64_t>(value).value_or(0)};
    } else if (key == "collective") {
      plan.collectives.push_back(parse_collectives(value).front());
    } else if (key == "size") {
      plan.sizes.push_back(parse_bytes(value));
    } else if (key == "fault") {
      plan.faults.push_back(parse_fault(value));
    } else {
      throw Error("unknown argument \"{}\"; this program is a worker that `collsight check` starts",
                  argument);
    }
  }
  if (plan.sizes.empty())
    throw Error("nothing to do; this program is a worker that `collsight check` starts");
  return plan;
}

std::vector<Collective> parse_collectives(std::string_view text) {
  std::vector<Collective> collectives;
  for (const std::string_view word : split(text, ',')) {
    const Collective collective = from_name<Collective>(word).value_or(Collective::unknown);
    if (!synchronises(collective) || collective == Collective::barrier) {
      throw Error("cannot sweep \"{}\"; expected all_reduce, all_gather, reduce_scatter or all_to_all", word);
    }
    if (std::ranges::count(collectives, collective) == 0) collectives.push_back(collective);
  }
  return collectives;
}

}  // namespace collsight::bench
