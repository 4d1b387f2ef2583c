#include "output/html/small_run.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;

constexpr int kSmallRanks = 4;
constexpr int kSmallLateRank = 2;

std::string small_host(int rank) { return rank < 2 ? "node-a" : "node-b"; }

Member small_member(int rank) {
  Member member{.rank = rank, .comm_rank = rank};
  for (std::uint32_t seq = 0; seq < 20; ++seq) {
    const Nanos last = 60ms + seq * 10ms;
    const Nanos lateness = seq == 0 ? 50ms : seq == 7 ? 5ms : 2ms;
    const Nanos start = rank == kSmallLateRank ? last : last - lateness;
    member.collectives.push_back({.called = start - 200us,
                                  .enqueued = start - 100us,
                                  .start = start,
                                  .end = last + 1ms,
                                  .count = 262144,
                                  .id = seq + 1,
                                  .seq = seq,
                                  .order = seq,
                                  .function = Collective::all_reduce,
                                  .type = DataType::float32,
                                  .algorithm = Algorithm::ring,
                                  .protocol = Protocol::simple,
                                  .channels = 1});
    const Step step{.wire = last + 100us, .done = last + 600us, .bytes = 524288};
    member.transfers.push_back({.op = seq + 1,
                                .peer = (rank + 1) % kSmallRanks,
                                .sends = true,
                                .kernel_end = last + 1ms,
                                .steps = {step}});
  }
  return member;
}

Trace small_trace() {
  Trace trace{
      .job = "4711", .began_unix_ns = 1'700'000'000'000'000'000, .level = Level::steps, .world = kSmallRanks};
  trace.clocks = {{"node-a", 0us, 0, 0us}, {"node-b", 1500us, 2.5, 12us}};
  trace.names = {"", "gemm_kernel"};
  Communicator& comm =
      trace.communicators.emplace_back(Communicator{.id = 0xabcd, .name = "dp", .size = kSmallRanks});
  for (int rank = 0; rank < kSmallRanks; ++rank) {
    trace.ranks.push_back({.rank = rank,
                           .host = small_host(rank),
                           .level = Level::steps,
                           .clock = rank < 2 ? 0U : 1U,
                           .settings = {{"NCCL_DEBUG", "WARN"}},
                           .last_seen = 260ms});
    comm.members.push_back(small_member(rank));
  }
  trace.ranks[3].settings["NCCL_ALGO"] = "Tree";
  trace.ranks[kSmallLateRank].activities.push_back({.start = 122ms, .end = 129ms, .name = 1});
  return trace;
}

Diagnosis small_diagnosis() {
  Diagnosis diagnosis{.verdict = Verdict::findings,
                      .level = Level::steps,
                      .ranks = kSmallRanks,
                      .ops = 20,
                      .duration = 260ms};
  diagnosis.note({NoteCode::no_threshold});
  diagnosis.findings = {
      {.cause = Cause::late_rank,
       .ranks = {kSmallLateRank},
       .host = "node-b",
       .lost = 41ms,
       .detail = LateRank{.run_time = 260ms, .late = 20, .collectives = 20, .typical_lag = 2ms}}};
  diagnosis.budget = {.total = 50ms,
                      .waiting = 30ms,
                      .launch = 1ms,
                      .gpu = 4ms,
                      .proxy = 2ms,
                      .wire = 10ms,
                      .remainder = 3ms};
  diagnosis.communicators = {
      {.id = 0xabcd, .name = "dp", .size = kSmallRanks, .ops = 20, .budget = *diagnosis.budget}};
  for (int rank = 0; rank < kSmallRanks; ++rank) {
    const bool late = rank == kSmallLateRank;
    RankSummary& summary =
        diagnosis.by_rank.emplace_back(RankSummary{.rank = rank, .host = small_host(rank)});
    summary.in_collectives = late ? 20ms : 61ms;
    (late ? summary.kept_waiting : summary.waited) = 41ms;
    summary.lag_by_slice.assign(10, late ? 4ms : 0ms);
    if (late) summary.lag_by_slice[5] = 7ms;
    if (!late) diagnosis.waits.push_back({rank, kSmallLateRank, 41ms});
    diagnosis.links.push_back(
        {rank, (rank + 1) % kSmallRanks, 10'000'000, 20, rank == 1 ? 40ms : 10ms, 500us});
  }
  return diagnosis;
}

Measurements small_measurements() {
  Measurements measurements{.setup = {{"backend", "nccl"}}};
  for (const Collective collective : {Collective::all_reduce, Collective::all_gather}) {
    for (const auto& [power, typical] : {std::pair{10U, 20.0}, {20U, 100.0}, {30U, 50'000.0}}) {
      Series series{.collective = collective, .size = Bytes{1} << power, .ranks = kSmallRanks, .wrong = 0};
      if (collective == Collective::all_reduce) {
        series.algorithm = Algorithm::ring;
        series.protocol = power < 20 ? Protocol::ll : Protocol::simple;
      }
      for (int off = -4; off <= 4; ++off) series.times_us.push_back(typical + off);
      measurements.series.push_back(series);
    }
  }
  return measurements;
}

}  // namespace

SmallRun small_run() { return {small_trace(), small_diagnosis(), small_measurements()}; }

}  // namespace collsight::test
