#include "output/text/explanation.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "model/rules/rule.hpp"
#include "output/text/diagnosis.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

// In the order of `StageKind`. The functions are named as in NCCL 2.30.
constexpr std::string_view kPosting = "hostStreamPlanTask, uploadProxyOps, ncclProxySaveOp, ncclProxyStart";
constexpr std::string_view kPosted =
    "An operation for each channel and peer is posted, and the proxy is woken.";
constexpr std::string_view kPolled = "Polling a request makes the non-blocking send and recv calls.";
constexpr std::array<StageWords, 15> kStageWords{{
    {"API call", "ncclEnqueueCheck, taskAppend", "The call is checked and becomes a task.", "caller"},
    {"task queue", "ncclGroupEnd",
     "The task waits for the outermost group to end; a lone call is its own group.", "caller"},
    {"group end", "ncclGroupEndInternal, groupLaunch, ncclPrepareTasks",
     "The algorithm is chosen, and on first use connected.", "caller"},
    {"plan", "doLaunches, ncclLaunchPrepare, scheduleCollTasksToPlan",
     "Tasks leave the queue for a kernel plan.", "caller"},
    {"kernel launch", "ncclLaunchKernel", "The kernel is put on the stream.", "caller"},
    {"proxy operation", kPosting, kPosted, "caller"},
    {"proxy operation", kPosting, kPosted, "host callback"},
    {"progress thread", "ncclProxyProgress, ncclProxyGetPostedOps, progressOps",
     "The loop that drives every send takes them up.", "progress"},
    {"kernel", "ncclDevKernel_*",
     "It fills and drains 8 slots for each connection, and never calls a socket.", "GPU"},
    {"steps", "sendProxyProgress, recvProxyProgress", "Each slot is offered, filled, sent and freed.",
     "progress"},
    {"socket calls", "ncclNetSocketTest, ncclSocketProgress, ncclOsSocketProgressOpt", kPolled, "progress"},
    {"socket calls", "persistentSocketThread, ncclSocketProgress, ncclOsSocketProgressOpt", kPolled,
     "socket helper"},
    {"completion", "ncclDevKernel_*, progressOps",
     "The GPU takes the last slot, and the proxy retires its operations.", "GPU"},
    {"collective", "MPI", "MPI runs it within the call.", "caller"},
    {"socket calls", "writev, readv", "MPI's TCP transport makes them.", "caller"},
}};

// In the order of `StageNote::Code`.
constexpr auto kStageNotes = std::to_array<std::string_view>({
    "Not timed.",
    "Not timed: needs level launches or above.",
    "Not timed: needs level steps.",
    "Not timed: needs --sockets at level steps.",
    "Not timed: NCCL reports it from 2.28 on, for collectives that are sampled.",
    "Not timed: this source has no stages.",
    "It was replayed from a CUDA graph, with no call.",
    "It never ended.",
    "None was recorded: within a node, the kernel moves the data itself.",
    "None moved its data.",
    "It was asleep.",
    "It was awake.",
    "It began {time} after it was enqueued.",
    "It waited {time} for rank {rank}.",
    "It may have waited for ranks that were not recorded.",
    "This rank was the last to arrive.",
    "{sent}; {received}.",
});
static_assert(kStageNotes.size() == static_cast<std::size_t>(StageNote::Code::socket_use) + 1);

std::string stage_note_text(const StageNote& note) {
  const auto moved = [](const SocketUse& use, std::string_view call) {
    return fmt::format("{} moved {} in {}", counted(use.calls, call), show_bytes(use.bytes),
                       show_time(use.moving));
  };
  return fmt::format(fmt::runtime(kStageNotes.at(static_cast<std::size_t>(note.code))),
                     fmt::arg("time", show_time(note.time)), fmt::arg("rank", note.rank),
                     fmt::arg("sent", moved(note.sent, "send")),
                     fmt::arg("received", moved(note.received, "receive")));
}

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
  const StageWords& words = stage_words(stage.kind);
  const std::string thread =
      std::string(words.runs_on) + (stage.thread ? fmt::format(" {}", *stage.thread) : "");
  const std::string line = fmt::format("{:<16}{:>9}{:>10}  {:<16}  ", words.name,
                                       stage.start ? show_time(*stage.start - origin) : "-",
                                       stage.shares_time ? "(shared)" : time_or_dash(stage.duration), thread);
  const std::string what = std::string(words.what) + (stage.notes.empty() ? "" : " ") + stage_detail(stage);
  return wrapped(words.functions, line, std::string(55, ' ')) + wrapped(what, "    ", "    ");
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

const StageWords& stage_words(StageKind kind) { return kStageWords.at(static_cast<std::size_t>(kind)); }

std::string stage_detail(const PathStage& stage) {
  return joined(transformed(stage.notes, stage_note_text), " ");
}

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

}  // namespace collsight
