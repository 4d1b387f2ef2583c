#include "output/text/explanation.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "model/rules/rule.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/diagnosis.hpp"
#include "output/text/wrapped.hpp"

namespace collsight {
namespace {

std::string time_or_dash(std::optional<Nanos> time) { return time ? show_time(*time) : "-"; }

std::string heading(const Explanation& explanation) {
  const CollectiveSummary& collective = explanation.collective;
  std::string text = fmt::format("{} #{}", name(collective.function), collective.seq);
  if (collective.size) text += " of " + show_bytes(*collective.size);
  text +=
      fmt::format(" on communicator {}, {}", show_comm(collective.comm), counted(explanation.ranks, "rank"));
  if (collective.algorithm != Algorithm::unknown)
    text += ", " + rules::show_choice({collective.algorithm, collective.protocol});
  if (explanation.channels) text += ", " + counted(*explanation.channels, "channel");
  return wrapped(text + ".") +
         wrapped(fmt::format("As rank {}{} saw it, from {} into the run.", explanation.rank,
                             explanation.host.empty() ? "" : " (" + explanation.host + ")",
                             show_time(explanation.origin)));
}

std::string stage_text(const PathStage& stage, Nanos origin) {
  const std::string thread =
      std::string(stage.runs_on) + (stage.thread ? fmt::format(" {}", *stage.thread) : "");
  const std::string line = fmt::format("{:<16}{:>9}{:>10}  {:<16}  ", stage.name,
                                       stage.start ? show_time(*stage.start - origin) : "-",
                                       stage.shares_time ? "(shared)" : time_or_dash(stage.duration), thread);
  const std::string what =
      std::string(stage.what) + (stage.detail.empty() ? "" : " ") + std::string(trimmed(stage.detail));
  return wrapped(stage.functions, line, std::string(55, ' ')) + wrapped(what, "    ", "    ");
}

std::string peers_text(const std::vector<PeerSteps>& peers) {
  constexpr std::string_view kRow = "{:<16}{:>9}{:>7}{:>10}{:>11}{:>10}{:>10}{:>10}\n";
  if (peers.empty()) return {};
  std::string text =
      fmt::format("\n{:<45}{:-^38}\n", "", " a step's median wait for ") +
      fmt::format(kRow, "Steps", "channels", "steps", "bytes", "GPU", "credit", "wire", "flush");
  for (const PeerSteps& peer : peers) {
    text += fmt::format(kRow, fmt::format("  {} rank {}", peer.sends ? "to" : "from", peer.peer),
                        peer.channels, peer.steps, show_bytes(peer.bytes), time_or_dash(peer.gpu),
                        time_or_dash(peer.credit), time_or_dash(peer.wire), time_or_dash(peer.flush));
  }
  return text;
}

}  // namespace

std::string explanation_text(const Explanation& explanation) {
  std::string text = heading(explanation) + fmt::format("\n{:<16}{:>9}{:>10}  {:<16}  {}\n", "Stage",
                                                        "starts", "takes", "thread", "functions");
  for (const PathStage& stage : explanation.stages) text += stage_text(stage, explanation.origin);
  text += peers_text(explanation.peers);
  const Budget& budget = explanation.collective.budget;
  if (budget.total > Nanos{})
    text += fmt::format("\nOver all ranks, it took {} on average:\n{}", show_time(budget.total),
                        budget_text(budget));
  return text;
}

std::string explanation_json_line(const Explanation& explanation) {
  Json json = json_document("explain");
  json.update(collective_json(explanation.collective));
  json.update({{"ranks", explanation.ranks},
               {"rank", explanation.rank},
               {"host", or_null(explanation.host)},
               {"channels", or_null(explanation.channels)},
               {"stages", Json::array()},
               {"peers", Json::array()}});
  for (const PathStage& stage : explanation.stages) {
    json["stages"].push_back({{"stage", stage.name},
                              {"functions", stage.functions},
                              {"runs_on", stage.runs_on},
                              {"thread", or_null(stage.thread)},
                              {"start_us", us_or_null(stage.start)},
                              {"duration_us", us_or_null(stage.duration)},
                              {"shares_time", stage.shares_time},
                              {"detail", or_null(std::string(trimmed(stage.detail)))}});
  }
  for (const PeerSteps& peer : explanation.peers) {
    json["peers"].push_back({{"peer", peer.peer},
                             {"direction", peer.sends ? "send" : "recv"},
                             {"channels", peer.channels},
                             {"steps", peer.steps},
                             {"bytes", peer.bytes},
                             {"gpu_us", us_or_null(peer.gpu)},
                             {"credit_us", us_or_null(peer.credit)},
                             {"wire_us", us_or_null(peer.wire)},
                             {"flush_us", us_or_null(peer.flush)}});
  }
  return json_line(json);
}

}  // namespace collsight
