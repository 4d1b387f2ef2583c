#include "import/pytorch/flight_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/pytorch/torch_names.hpp"
#include "import/streams/json.hpp"
#include "import/streams/lines.hpp"
#include "import/streams/pickle.hpp"

namespace collsight::imports {
namespace {

constexpr Bytes kLargestPickle = Bytes{256} << 20U;
constexpr std::int64_t kLatestEntryNs = 4'000'000'000'000'000'000;

template <class Value>
std::int64_t count_in(Value value, std::int64_t most) {
  return std::clamp<std::int64_t>(value.integer().value_or(-1), -1, most);
}

template <class Value>
std::uint64_t elements_in(Value tensors) {
  constexpr double kMost = 1e18;
  double total = 0;
  tensors.for_each_item([&](Value shape) {
    double elements = 1;
    shape.for_each_item(
        [&](Value length) { elements = std::clamp(elements * length.number().value_or(0), 0.0, kMost); });
    total += elements;
  });
  return static_cast<std::uint64_t>(std::min(total, kMost));
}

template <class Value>
std::vector<std::string> texts_in(Value list) {
  std::vector<std::string> texts;
  list.for_each_item([&texts](Value item) {
    if (texts.size() < 2) texts.push_back(excerpt(item.text(), 100));
  });
  texts.resize(2);
  return texts;
}

template <class Value>
std::string caller_in(Value frames) {
  std::string caller;
  frames.for_each_item([&caller](Value frame) {
    if (!caller.empty()) return;
    const std::string_view file = frame["filename"].text();
    if (!file.ends_with(".py") || contains(file, "/torch/")) return;
    caller = fmt::format("{}:{} in {}", excerpt(file), frame["line"].integer().value_or(0),
                         excerpt(frame["name"].text(), 100));
  });
  return caller;
}

/// "nccl:all_reduce", "nccl:send 0->1" or "nccl:recv 1<-0". The peer comes last in both.
void read_operation(std::string_view name, FlightEntry& entry) {
  name = trimmed(text_after(name, ":").value_or(name));
  entry.operation = excerpt(name.substr(0, name.find(' ')), 60);
  entry.function = function_named(entry.operation);
  if (entry.function != Collective::send && entry.function != Collective::recv) return;
  entry.message = true;
  entry.peer = to_number<int>(name.substr(name.find_last_of("->") + 1)).value_or(-1);
}

template <class Value>
std::string_view read_entry(Value value, FlightDump& dump) {
  FlightEntry entry{.local_group = static_cast<int>(count_in(value["pg_id"], kMostImportedRanks)),
                    .message = value["is_p2p"].is_true()};
  read_operation(value["profiling_name"].text(), entry);
  // PyTorch 2.3 has one count for collectives and messages, and before that groups had only numbers.
  const Value seq = value[entry.message ? "p2p_seq_id" : "collective_seq_id"];
  entry.seq = count_in(seq ? seq : value["seq_id"], std::numeric_limits<std::uint32_t>::max());
  std::vector<std::string> group = texts_in(value["process_group"]);
  entry.group = value["process_group"] ? group[0] : std::to_string(entry.local_group);
  const std::int64_t created = count_in(value["time_created_ns"], kLatestEntryNs);
  const std::string state = lowered(trimmed(value["state"].text()));
  if (entry.seq < 0 || created < 0 || (state != "scheduled" && state != "started" && state != "completed"))
    return "an entry lacks its number, time or state";
  entry.created_unix_ns = created;
  entry.input_elements = elements_in(value["input_sizes"]);
  entry.output_elements = elements_in(value["output_sizes"]);
  entry.type = texts_in(value["input_dtypes"])[0];
  if (entry.type.empty()) entry.type = texts_in(value["output_dtypes"])[0];
  // Gloo only ever retires an entry. NCCL also retires one that it gave up on.
  const bool of_gloo = value["profiling_name"].text().starts_with("gloo");
  entry.finished = state == "completed" || (of_gloo && value["retired"].is_true());
  entry.completed_unix_ns =
      std::max<std::int64_t>(0, count_in(value["time_discovered_completed_ns"], kLatestEntryNs));
  if (const double ms = value["duration_ms"].number().value_or(-1); ms >= 0 && ms < 1e9)
    entry.duration = from_us(ms * 1e3);
  if (!entry.finished) entry.caller = caller_in(value["frames"]);
  if (FlightGroup& known = dump.groups[entry.group]; known.description.empty()) known.description = group[1];
  dump.entries.push_back(std::move(entry));
  return {};
}

template <class Value>
void read_dump_member(std::string_view key, Value value, FlightDump& dump) {
  if (key == "nccl_version" || key == "comm_lib_version") {
    dump.library_version = excerpt(value.text(), 40);
  } else if (key == "pg_config") {
    value.for_each_member([&dump](std::string_view name, Value group) {
      FlightGroup& known = dump.groups[excerpt(name, 100)];
      known.ranks = ranks_in(group["ranks"].text());
      group["ranks"].for_each_item([&known](Value rank) {
        known.ranks.push_back(
            static_cast<int>(std::max<std::int64_t>(0, count_in(rank, kMostImportedRanks))));
      });
      if (known.description.empty()) known.description = excerpt(group["desc"].text(), 100);
    });
  } else if (key == "pg_status") {
    value.for_each_member([&dump](std::string_view id, Value status) {
      dump.status[to_number<int>(id).value_or(-1)] = {
          count_in(status["last_enqueued_collective"], kLatestEntryNs),
          count_in(status["last_completed_collective"], kLatestEntryNs)};
    });
  }
}

/// The calls in a batch have entries that never change; the batch's own, which follows them, has their state.
void settle_states(FlightDump& dump) {
  struct Later {
    std::int64_t finished_collective = -1;
    std::optional<std::int64_t> last_message;
    std::optional<std::pair<std::int64_t, bool>> batch;
  };
  std::map<std::string_view, Later> groups;
  for (auto entry = dump.entries.rbegin(); entry != dump.entries.rend(); ++entry) {
    Later& later = groups[entry->group];
    const auto status = dump.status.find(entry->local_group);
    const FlightStatus counts = status == dump.status.end() ? FlightStatus() : status->second;
    if (!entry->message) {
      entry->finished |= entry->seq <= later.finished_collective;
      if (entry->finished) later.finished_collective = std::max(later.finished_collective, entry->seq);
    } else if (!later.last_message) {
      later.last_message = entry->seq;
    }
    if (entry->operation == "coalesced") {
      later.batch = {entry->seq, entry->finished};
    } else if (later.batch && later.batch->first == entry->seq) {
      entry->finished |= later.batch->second;
    } else if (entry->message) {
      // A dump of unfinished calls leaves out a finished batch, but not the calls in it.
      entry->finished |=
          counts.completed >= 0 &&
          (counts.completed == counts.enqueued ||
           (counts.enqueued == later.last_message && entry->seq <= counts.completed && later.batch));
    }
  }
}

FlightDump new_dump(const Input& input) {
  return {.rank = rank_in_name(input.name(), true).value_or(-1), .file = input.name()};
}

}  // namespace

FlightDump read_flight_pickle(Input& input, Unread& unread) {
  FlightDump dump = new_dump(input);
  const Pickle pickle(input.read_all(kLargestPickle), input.name());
  pickle.root().for_each_member(
      [&dump](std::string_view key, PickleValue value) { read_dump_member(key, value, dump); });
  pickle.root()["entries"].for_each_item([&](PickleValue entry) {
    if (const std::string_view fault = read_entry(entry, dump); !fault.empty())
      unread.add(dump.file, 0, fault);
  });
  settle_states(dump);
  return dump;
}

FlightDump read_flight_json(Input& input, Unread& unread) {
  FlightDump dump = new_dump(input);
  const bool whole = read_json(
      input,
      {"entries", [&dump](JsonValue entry) { return read_entry(entry, dump); },
       [&dump](std::string_view key, JsonValue value) { read_dump_member(key, value, dump); }, true},
      unread);
  // Its newest entries are the ones that are lost, so the rank would seem to lag.
  if (!whole) throw Error("{}: the dump is cut short", dump.file);
  settle_states(dump);
  return dump;
}

void order_dumps(std::vector<FlightDump>& dumps, std::vector<std::string>& notes) {
  std::ranges::stable_sort(dumps, {}, &FlightDump::rank);
  if (dumps.front().rank < 0) {
    if (dumps.size() > 1)
      throw Error("{}: a dump's rank is only in its file's name; end the name with it, as in trace_3",
                  dumps.front().file);
    notes.push_back(fmt::format("{} was taken for rank 0: a dump's rank is only in its file's name.",
                                dumps.front().file));
    dumps.front().rank = 0;
  }
  if (const auto same = std::ranges::adjacent_find(dumps, {}, &FlightDump::rank); same != dumps.end()) {
    throw Error("{} and {} are both named for rank {}; give one dump of each rank, from one job", same->file,
                std::next(same)->file, same->rank);
  }
  for (const FlightDump& dump : dumps) {
    const auto odd = std::ranges::find_if_not(dump.entries, knows_torch_type, &FlightEntry::type);
    if (odd != dump.entries.end()) return notes.push_back(unknown_type_note(dump.file, odd->type));
  }
}

}  // namespace collsight::imports
