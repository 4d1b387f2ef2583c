// A job's iterations as JSON.
#include "output/text/iterations.hpp"
#include "base/transformed.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

Json part_json(const PathPart& part) {
  return {{"rank", part.rank},
          {"start_us", to_us(part.from)},
          {"duration_us", to_us(part.to - part.from)},
          {"collective", part.function ? Json(name(*part.function)) : Json()},
          {"role", name_or_null(part.role)}};
}

}  // namespace

Json breakdown_json(const Breakdown& breakdown) {
  Json by_role;
  for (std::size_t role = 0; role < kRoleNames.size(); ++role)
    by_role[std::string(kRoleNames.at(role))] = to_us(breakdown.communication.at(role));
  return {{"total_us", to_us(breakdown.total)},
          {"work_us", to_us(breakdown.work)},
          {"communication_us", to_us(breakdown.all_communication())},
          {"waiting_us", to_us(breakdown.waiting)},
          {"bubble_us", to_us(breakdown.bubble)},
          {"unseen_us", to_us(breakdown.unseen)},
          {"communication_by_role_us", std::move(by_role)},
          {"may_overlap_us", to_us(breakdown.may_overlap)}};
}

Json iterations_json(const Diagnosis& diagnosis) {
  if (!diagnosis.iterations) return nullptr;
  const Iterations& all = *diagnosis.iterations;
  const auto change_json = [&](const PaceChange& change) -> Json {
    const Nanos time = change.since;
    const std::optional<std::int64_t> unix_ns = diagnosis.unix_ns(time);
    return {{"at", change.at},
            {"before_us", to_us(change.before)},
            {"after_us", to_us(change.after)},
            {"since_us", to_us(time)},
            {"wall_clock", unix_ns ? Json(show_utc(*unix_ns)) : Json()}};
  };
  return {{"count", all.earlier + all.loop.count()},
          {"median_us", to_us(all.median)},
          {"balanced_us", us_or_null(all.balanced)},
          {"source", name(all.loop.source)},
          {"may_be_parts", all.loop.may_be_parts},
          {"changes", transformed(all.changes, change_json)},
          {"pauses", transformed(all.pauses, [&all](std::size_t at) { return all.earlier + at; })},
          {"times_us", transformed(all.loop.times, to_us)},
          {"budget", all.breakdown ? breakdown_json(*all.breakdown) : Json()},
          {"critical_path",
           all.path.empty() ? Json()
                            : Json{{"iteration", all.typical}, {"parts", transformed(all.path, part_json)}}}};
}

Json fixes_json(const Diagnosis& diagnosis) {
  return transformed(fixes_of(diagnosis), [](const FixText& each) {
    return Json{{"fix", each.fix},
                {"saves_us", to_us(each.saves)},
                {"at_least", each.at_least},
                {"estimated", each.estimated}};
  });
}

}  // namespace collsight
