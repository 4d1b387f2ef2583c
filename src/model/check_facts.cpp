#include "model/check_facts.hpp"

#include <array>
#include <climits>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/lookup.hpp"
#include "base/text.hpp"
#include "model/file_kinds.hpp"

namespace collsight {
namespace {

constexpr std::string_view kFactsSchema = "collsight.facts/1";
/// A verdict lists every rank and link: a million links take about 110 MiB.
constexpr Bytes kLargestStored = Bytes{256} << 20U;

constexpr std::array<std::string_view, 4> kEndingNames{"finished", "failed", "stalled", "interrupted"};

template <class Named>
Named stored_name(const auto& names, const Json& text) {
  if (const std::optional<Named> named = named_among<Named>(names, text.get<std::string>())) return *named;
  throw Error("unknown name {}", text.dump());
}

int stored_count(const Json& value) {
  if (!value.is_number_unsigned() || value > INT_MAX) throw Error("a rank or a count is no whole number");
  return value;
}

Json exit_json(std::optional<Exit> exit) {
  return exit ? Json{{"status", exit->status}, {"signal", exit->signal}} : Json();
}

std::optional<Exit> stored_exit(const Json& exit) {
  if (exit.is_null()) return std::nullopt;
  return Exit{stored_count(exit.at("status")), stored_count(exit.at("signal"))};
}

Json status_json(const RankStatus& rank) {
  Json json{{"silent_us", to_us(rank.silent)},
            {"exit", exit_json(rank.exit)},
            {"log", std::filesystem::path(rank.log).filename()},
            {"progress", nullptr}};
  if (const std::optional<Progress>& last = rank.progress) {
    json["progress"] = {
        {"unix_us", last->unix_us}, {"state", kStateNames.at(static_cast<std::size_t>(last->state))},
        {"host", last->host},       {"pid", last->pid},
        {"calls", last->calls},     {"series", last->series},
        {"text", last->text}};
  }
  return json;
}

RankStatus stored_status(const Json& json, const RunFolder& folder) {
  RankStatus rank{.silent = from_us(json.at("silent_us")),
                  .exit = stored_exit(json.at("exit")),
                  .log = folder.ranks() / json.at("log").get<std::string>()};
  if (const Json& last = json.at("progress"); !last.is_null()) {
    rank.progress = {.unix_us = last.at("unix_us"),
                     .state = stored_name<RankState>(kStateNames, last.at("state")),
                     .host = last.at("host"),
                     .pid = stored_count(last.at("pid")),
                     .calls = last.at("calls"),
                     .series = last.at("series"),
                     .text = last.at("text")};
  }
  return rank;
}

Finding stored_finding(const Json& json) {
  const auto optional = [&json](const char* key) { return json.value(key, Json()); };
  Finding finding{.cause = stored_name<Cause>(kCauseNames, json.at("cause")),
                  .detail = StoredWords{json.at("summary"), json.at("evidence"), json.at("advice")}};
  for (const Json& rank : json.value("ranks", optional("rank"))) finding.ranks.push_back(stored_count(rank));
  if (const Json peer = optional("peer"); !peer.is_null()) finding.peer = stored_count(peer);
  if (const Json since = optional("since_us"); !since.is_null()) finding.since = from_us(since);
  if (const Json lost = optional("lost_us"); !lost.is_null()) finding.lost = from_us(lost);
  if (const Json host = optional("host"); !host.is_null()) finding.host = host;
  if (finding.cause != Cause::mismatch) finding.suspect_hosts = {finding.host};
  return finding;
}

template <class Read>
auto read_stored(const std::filesystem::path& file, std::string_view schema, const Read& read) {
  const std::string text = read_file(file, kLargestStored);
  try {
    const Json json = parse_json(text);
    if (json.at("schema") != schema) throw Error("its schema is not {}", schema);
    return read(json);
  } catch (const std::exception& error) {
    throw Error(
        "{}: not as this version of check writes it ({}); move it away, or give the recording's own folder",
        file.string(), printable(error.what()));
  }
}

}  // namespace

bool is_check_folder(const RunFolder& folder) {
  std::error_code absent;
  const bool ended = is_regular_file(folder.facts(), absent) || is_regular_file(folder.verdict(), absent);
  return ended && (holds_measurements(folder.root) || is_of_kind(folder.verdict(), kVerdictFile));
}

void write_check_facts(const RunFolder& folder, const CheckFacts& facts) {
  const Supervision& seen = facts.supervision;
  Json json{{"schema", kFactsSchema},
            {"ending", kEndingNames.at(static_cast<std::size_t>(seen.outcome))},
            {"still_us", to_us(seen.still)},
            {"launcher_exit", exit_json(seen.unattributed)},
            {"planned_series", facts.planned_series},
            {"least_busbw_gbps", Json::object()},
            {"baseline_tolerance", facts.thresholds.baseline ? Json(facts.thresholds.tolerance) : Json()},
            {"ranks", Json::array()}};
  for (const auto& [collective, gbps] : facts.thresholds.least_bus_gbps)
    json["least_busbw_gbps"][std::string(name(collective))] = gbps;
  for (const RankStatus& rank : seen.ranks) json["ranks"].push_back(status_json(rank));
  if (facts.thresholds.baseline) write_measurements(folder.baseline(), *facts.thresholds.baseline);
  write_file(folder.facts(), json_line(json));
}

CheckFacts read_check_facts(const RunFolder& folder) {
  return read_stored(folder.facts(), kFactsSchema, [&folder](const Json& json) {
    CheckFacts facts{.supervision = {.outcome = stored_name<JobEnding>(kEndingNames, json.at("ending")),
                                     .still = from_us(json.at("still_us")),
                                     .unattributed = stored_exit(json.at("launcher_exit"))},
                     .planned_series = json.at("planned_series")};
    for (const Json& rank : json.at("ranks")) facts.supervision.ranks.push_back(stored_status(rank, folder));
    for (const auto& least : json.at("least_busbw_gbps").items())
      facts.thresholds.least_bus_gbps[from_name<Collective>(least.key()).value()] = least.value();
    if (const Json& tolerance = json.at("baseline_tolerance"); !tolerance.is_null()) {
      facts.thresholds.tolerance = tolerance;
      facts.thresholds.baseline = read_measurements(folder.baseline());
    }
    return facts;
  });
}

StoredVerdict read_stored_verdict(const RunFolder& folder) {
  return read_stored(folder.verdict(), "collsight.check/1", [](const Json& json) {
    const std::array verdicts{name(Verdict::healthy), name(Verdict::findings), name(Verdict::undecided)};
    StoredVerdict stored{stored_name<Verdict>(verdicts, json.at("verdict")), stored_count(json.at("ranks")),
                         json.value("interrupted", false)};
    for (const Json& finding : json.at("findings"))
      stored.assessment.findings.push_back(stored_finding(finding));
    for (const Json& note : json.at("notes")) stored.assessment.note({NoteCode::stored, note});
    return stored;
  });
}

}  // namespace collsight
