// A finding as JSON, with its details.
#include "base/transformed.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"
#include "trace/trace.hpp"

namespace collsight {
namespace details {

// A member keeps its name as its key, and a time gains "_us". Unknown is null.

template <class Value>
Json json_of(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return name_or_null(value);
  } else {
    return value;
  }
}
Json json_of(Nanos time) { return to_us(time); }
Json json_of(const std::string& text) { return or_null(text); }
Json json_of(rules::Choice choice) { return show_choice(choice); }
Json json_of(const StoredWords& /*words*/) { return Json::object(); }
template <class Value>
Json json_of(const std::optional<Value>& value);
template <class Value>
Json json_of(const std::vector<Value>& values);

template <class Value>
constexpr const char* kUnit = "";
template <>
constexpr const char* kUnit<Nanos> = "_us";
template <class Value>
constexpr const char* kUnit<std::optional<Value>> = kUnit<Value>;
template <class Value>
constexpr const char* kUnit<std::vector<Value>> = kUnit<Value>;

#define COLLSIGHT_MEMBER(member) \
  json[std::string(#member) + kUnit<decltype(value.member)>] = json_of(value.member);
#define COLLSIGHT_OBJECT(Type, ...)                                          \
  Json json_of(const Type& value) {                                          \
    Json json;                                                               \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(COLLSIGHT_MEMBER, __VA_ARGS__)) \
    return json;                                                             \
  }
#define COLLSIGHT_CASE(word)  \
  case decltype(value)::word: \
    return #word;
#define COLLSIGHT_WORDS(Type, ...)                                                            \
  Json json_of(Type value) {                                                                  \
    switch (value) { NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(COLLSIGHT_CASE, __VA_ARGS__)) } \
    return nullptr;                                                                           \
  }

COLLSIGHT_WORDS(LinkSign, sending, transit)
COLLSIGHT_OBJECT(Slowdown, lost, collectives, measured, before, during)
COLLSIGHT_WORDS(LateSign, calls, peers, own_past, other_stages)
COLLSIGHT_OBJECT(PipelineStage, number, of)
COLLSIGHT_OBJECT(LateRank, run_time, late, collectives, iteration, stage, sign, measured, at_least, estimated,
                 typical_lag, victims, throttled, compute, usual_compute, slow_kernels, written_bytes)
COLLSIGHT_OBJECT(UnevenStages, run_time, stages, works, once_an_iteration, iteration)
COLLSIGHT_OBJECT(UnevenWork, run_time, as_pauses, uneven, iterations, typical_lag, ranks_in_turn, at_least,
                 iteration)
COLLSIGHT_OBJECT(SlowerIterations, run_time, iteration, until, before, after, inside_collectives, more_work,
                 more_communication, role)
COLLSIGHT_OBJECT(PortErrors, rank, counter, rise)
COLLSIGHT_OBJECT(SlowPort, host, name, gbits, usual_gbits)
COLLSIGHT_OBJECT(SlowPorts, ports)
COLLSIGHT_OBJECT(OtherLink, sender, receiver, step)
COLLSIGHT_OBJECT(SlowLink, run_time, peer_host, sign, incoming, from_steps, step, usual_step, slow_samples,
                 samples, slowdown, port_errors, other_links, carried, slow_ports)
COLLSIGHT_OBJECT(StarvedProxy, run_time, slowdown, thread, waiting_share, usual_waiting_share,
                 all_ranks_short, allowed_cpus, cgroup_throttled, wake, usual_wake)
COLLSIGHT_OBJECT(PoorChoice, collective, size_bytes, calls, used, better, took, table_used, table_better)
COLLSIGHT_OBJECT(PoorAlgorithm, run_time, choices)

Json json_of(const LogTime& time) { return show_log_time(time); }
Json json_of(const KnownError* error) {
  return error == nullptr ? Json() : Json{{"name", error->name}, {"documented", error->documented}};
}
COLLSIGHT_WORDS(FailureSign, error, exit, left_early, victims)
COLLSIGHT_WORDS(RasFault, dead, unresponsive, behind, failed)
COLLSIGHT_OBJECT(Exit, status, signal)
COLLSIGHT_OBJECT(QuotedLine, place, text, time)
COLLSIGHT_OBJECT(LoggedFailure, sign, error, line, count, seen_on, hosts, peer, caller, exit, local_rank,
                 victims, context)
COLLSIGHT_OBJECT(LoggedWait, line, silent, never_enqueued, ranks, all_ranks_known, networks, context)
COLLSIGHT_OBJECT(RasSuspect, fault, line, pids, hosts, operation, launched, most_launched)
COLLSIGHT_OBJECT(SilentBenchmark, place, uses_p2p, hosts)

COLLSIGHT_WORDS(HangShape, absent_rank, all_arrived, cycle)
COLLSIGHT_WORDS(Fate, no_recording, no_dump, exited, destroyed_communicators, killed, alive, overtaken,
                outside_collectives, silent)
COLLSIGHT_WORDS(CallState, untimed, never_began, began, finished)
COLLSIGHT_WORDS(StepFault, never_received, never_sent, never_arrived, never_consumed)
COLLSIGHT_WORDS(FailureKind, died, failed, vanished, launcher_ended, frozen, never_started, behind,
                none_behind)
Json json_of(const CallPlace& call) {
  return {{"comm", call.comm ? Json(show_comm(*call.comm)) : Json()},
          {"group", or_null(call.comm_name + call.process_group)},
          {"operation", or_null(call.operation)},
          {"seq", call.operation.empty() || call.seq < 0 ? Json() : Json(call.seq)},
          {"size_bytes", or_null(call.size_bytes)},
          {"peer", call.peer_is_job_wide ? or_null(call.peer) : Json()},
          {"in_graph",
           call.in_graph ? Json{{"number", call.in_graph->number}, {"of", call.in_graph->of}} : Json()}};
}
COLLSIGHT_OBJECT(AwaitedRank, is_busy, fate, last_call, called_at, call_state, never_enqueued, last_seq,
                 has_gaps, last_seen, pid, written_bytes)
COLLSIGHT_OBJECT(StuckStep, fault, sender, receiver, channel, number, since)
COLLSIGHT_OBJECT(RankWait, rank, call, since, length, caller)
COLLSIGHT_OBJECT(Hang, may_go_on, shape, waiter, waiting, elsewhere, behind, cycle, awaited, stuck_step,
                 untimed, from_dumps, logged, since_unix_ns, may_be_pause)
COLLSIGHT_OBJECT(Standstill, last_call, length, iterations, usual_iteration, longest_iteration)
COLLSIGHT_OBJECT(Signature, function, count, type, root)
COLLSIGHT_OBJECT(CallSide, call, ranks)
COLLSIGHT_OBJECT(CallMismatch, order, sides, line, even, completed, later_calls)
COLLSIGHT_OBJECT(MessageMismatch, send, receive, peer_host)
COLLSIGHT_OBJECT(RankFailure, kind, ranks, out_of_sight, exit, error, still, reached, log)
COLLSIGHT_OBJECT(OddSet, hosts, odd_runs, runs, share, place)
COLLSIGHT_OBJECT(BenchmarkFailure, place, line, later_runs, sets)
COLLSIGHT_OBJECT(BuiltWithoutMpi, place, copies, ranks_each, hosts)

COLLSIGHT_WORDS(StackObstacle, not_python, no_py_spy, not_permitted, py_spy_failed)
COLLSIGHT_WORDS(Pastime, data_loader, garbage_collector)
Json json_of(const StackFrame& frame) {
  return {{"function", frame.function},
          {"file", frame.file},
          {"line", frame.line > 0 ? Json(frame.line) : Json()}};
}
COLLSIGHT_OBJECT(KernelState, thread, name, state, wchan, syscall, stack)
COLLSIGHT_OBJECT(StackEvidence, line, line_varies, call, activity, frames, agreeing, samples, peers_agreeing,
                 peer_samples, native_frames, kernel, obstacle)

COLLSIGHT_OBJECT(SocketFallback, settings, ranks, active_ports, hosts, rdma_hosts, reasons, place, interfaces,
                 plugin, efa)
COLLSIGHT_OBJECT(NoGpuDirect, hosts, direct_hosts, network, place, settings)
COLLSIGHT_OBJECT(SettingValue, value, ranks, hosts)
COLLSIGHT_OBJECT(DifferingSetting, name, values)
COLLSIGHT_OBJECT(DifferingSettings, settings)

COLLSIGHT_WORDS(Oddity, dip, step_down, slow_samples, calls_vary, one_placement)
COLLSIGHT_WORDS(PairFault, hosts, rail, host_network, host_inside, two_hosts, card, rank, two_cards, link)
Json json_of(LinkPath path) { return name(path); }
COLLSIGHT_OBJECT(WrongResult, rank, elements, first, source)
COLLSIGHT_OBJECT(WrongResults, collective, size_bytes, results)
COLLSIGHT_OBJECT(WrongSeries, collective, size_bytes, in_place, elements, error, place)
COLLSIGHT_OBJECT(WrongTotals, series, first_series, place, failed_checks)
COLLSIGHT_OBJECT(OddSize, oddity, size_bytes, factor, time, usual, compared_bytes)
COLLSIGHT_OBJECT(OddSizes, collective, type, ranks, members, algorithm, protocol, place, sizes, runs,
                 runs_alike)
COLLSIGHT_OBJECT(SlowPairs, part, peer_host, between_hosts, sending, receiving, gbps, usual_gbps,
                 reverse_gbps, slow_links, links, size_bytes, path, hosts, rail, card, through_pxn)
COLLSIGHT_OBJECT(BandwidthMiss, collective, busbw_gbps, least_gbps)
COLLSIGHT_OBJECT(LowBandwidth, misses)
COLLSIGHT_OBJECT(SlowerCurve, collective, sizes, worst_bytes, before, after)
COLLSIGHT_OBJECT(SlowerHost, host, within_run, ratio, collective, first_bytes, last_bytes)
COLLSIGHT_OBJECT(BelowBaseline, tolerance, sizes, slower_sizes, curves, differences, hosts)

COLLSIGHT_WORDS(SpeedStanding, too_slow, in_doubt, as_expected, sizes_too_small, restricted, other_collective,
                unknown_network, unknown_gpu, unknown_placement, not_on_gpus)
COLLSIGHT_WORDS(SpeedBasis, published, nvlink, pcie, cards, nccl_model)
COLLSIGHT_WORDS(SpeedSuspect, sockets, no_gpudirect, no_peer_access, nvlinks_down, narrow_pcie, slow_pcie,
                few_cards, topology_file, poor_topology)
COLLSIGHT_OBJECT(SpeedClue, suspect, host, name, has, should_have)
COLLSIGHT_OBJECT(ExpectedSpeed, standing, collective, ranks, hosts, gpu, library, place, runs, size_bytes,
                 busbw_gbps, judged_bytes, expected_gbps, least_gbps, basis, source, cards, card_gbits,
                 setting, clues)

Json json_of(std::chrono::sys_days day) { return show_day(day); }
COLLSIGHT_OBJECT(SpeedChange, since, ratio)
COLLSIGHT_OBJECT(RunTally, sets, slow, failed)
COLLSIGHT_OBJECT(BadHost, hosts, own, others, busbw_gbps, usual_gbps, slow_place, failed_place, failure,
                 since, differences)
COLLSIGHT_OBJECT(OddRuns, odd_runs, runs, odd_sets, worst, island)
COLLSIGHT_OBJECT(ClusterSlowdown, change, slower, hosts, differences)

COLLSIGHT_WORDS(CostBasis, windows, summaries, scaled)
COLLSIGHT_OBJECT(Sighting, from, until, windows, of, cost)
COLLSIGHT_OBJECT(SlowerPace, run_time, from, until, lost, spells, usual_from, usual_until, ratio, is_pause,
                 inside_collectives, written_bytes)
COLLSIGHT_OBJECT(DifferingCalls, first, calls, until, others)

template <class Value>
Json json_of(const std::optional<Value>& value) {
  return value ? json_of(*value) : Json();
}

template <class Value>
Json json_of(const std::vector<Value>& values) {
  return transformed(values, [](const Value& value) { return json_of(value); });
}

}  // namespace details

Json expected_json(const ExpectedSpeed& speed) { return details::json_of(speed); }

Json finding_json(const Finding& finding) {
  const FindingText text = describe(finding);
  Json numbers = std::visit([](const auto& detail) { return details::json_of(detail); }, finding.detail);
  if (finding.stack) numbers["stack"] = details::json_of(*finding.stack);
  if (finding.sighting) numbers["seen"] = details::json_of(*finding.sighting);
  for (const Finding& related : finding.related) numbers["related"].push_back(finding_json(related));
  return {{"cause", name(finding.cause)},
          {"rank", or_null(finding.rank())},
          {"ranks", finding.ranks},
          {"peer", or_null(finding.peer)},
          {"host", or_null(finding.host)},
          {"gpu", or_null(finding.gpu)},
          {"comm", finding.comm ? Json(show_comm(*finding.comm)) : Json(nullptr)},
          {"since_us", us_or_null(finding.since)},
          {"lost_us", us_or_null(finding.lost)},
          {"summary", text.summary},
          {"evidence", text.evidence},
          {"advice", text.advice},
          {"details", std::move(numbers)}};
}

}  // namespace collsight
