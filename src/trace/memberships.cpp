// Sorts one writer's ops and transfers into its communicators, and gives them their times.
#include <unordered_map>
#include <utility>

#include "base/lookup.hpp"
#include "trace/completion.hpp"
#include "trace/launch_times.hpp"
#include "trace/overwritten_stamps.hpp"
#include "trace/unreported.hpp"
#include "trace/writer_trace.hpp"

namespace collsight {
namespace {

using format::field;

/// How far a GPU's stamp may be off on the host's clock.
constexpr Nanos kStampSlack = std::chrono::microseconds{100};

std::optional<Membership> read_membership(const StatedFact& fact, TickClock& clock) {
  const format::Fields& fields = fact.fields;
  std::string_view hex = field(fields, "id");
  if (hex.starts_with("0x")) hex.remove_prefix(2);
  Membership made{
      .name = std::string(field(fields, "name")),
      .size = number_field(fields, "ranks").value_or(0),
      .nodes = number_field(fields, "nodes").value_or(0),
      .slot = number_field(fields, "slot").value_or(0),
      .device = number_field(fields, "device"),
      .gpu = std::string(field(fields, "gpu")),
      .number = number_field<std::uint32_t>(fields, "number").value_or(0),
      .member = {.comm_rank = number_field(fields, "rank").value_or(-1), .created = clock.at(fact.ticks)}};
  if (const auto maker = number_field<std::uint32_t>(fields, "thread")) made.threads.insert(*maker);
  const bool has_id = std::from_chars(hex.data(), hex.data() + hex.size(), made.id, 16).ec == std::errc{};
  const int rank = made.member.comm_rank;
  // Before NCCL 2.27 a plugin is not told a communicator's size.
  if (!has_id || rank < 0 || rank >= (made.size == 0 ? kMostRanks : made.size) || made.size > kMostRanks) {
    return std::nullopt;
  }
  return made;
}

bool is_numbered(const Op& op) {
  return !is_send_or_recv(op.function) && (op.flags & format::kUnnumbered) == 0;
}

class Sorter {
 public:
  Sorter(TickClock& clock, WriterTrace& writer) : clock_(clock), writer_(writer) {
    for (Membership& membership : writer.memberships) {
      places_[membership.number] = {&membership, &gpu_clocks_[membership.slot]};
    }
  }

  void add_ops(const WriterLog& log) {
    const std::vector<LoggedOp>& ops = log.ops;
    for (const LoggedOp& logged : ops) observe(logged);
    for (auto& [slot, gpu_clock] : gpu_clocks_) gpu_clock.settle();
    for (auto& [number, place] : places_) {
      place.membership->member.collectives.reserve(place.collectives.size());
      place.overwritten = overwritten_ops(std::move(place.collectives));
      find_lost_count(place, ops);
    }
    for (const LoggedOp& logged : ops) add_op(logged, log);
    for (auto& [number, place] : places_) put_in_order(place);
  }

  void add_transfers(const WriterLog& log) {
    if (log.transfers.empty()) return;
    std::unordered_map<std::uint32_t, Place*> place_of_op;
    for (const LoggedOp& logged : log.ops) place_of_op[logged.id] = place_of(logged.op);
    std::vector<const LoggedTransfer*> by_time;
    for (const auto& [id, logged] : log.transfers) {
      if (logged.start.ticks != 0) by_time.push_back(&logged);
    }
    std::ranges::sort(by_time, {}, [](const LoggedTransfer* each) { return each->start.ticks; });
    for (const LoggedTransfer* logged : by_time) {
      if (logged->start.record.owner_pid != 0) {
        writer_.foreign_transfers.emplace_back(logged->start.record.owner_pid, make_transfer(*logged));
      } else if (Place* place = place_of_op[logged->start.record.op]) {
        place->membership->member.transfers.push_back(make_transfer(*logged));
        place->membership->threads.insert(logged->start.thread);
      }
    }
    writer_.shared.level = Level::steps;
  }

  [[nodiscard]] std::size_t strays() const { return strays_; }

 private:
  static constexpr std::uint64_t kNever = ~std::uint64_t{0};

  struct Place {
    Membership* membership = nullptr;
    GpuClock* gpu_clock = nullptr;
    std::vector<const LoggedOp*> collectives;
    std::vector<std::uint32_t> overwritten;   ///< Ids of ops that have a later one's stamps.
    std::uint64_t broadcast_ticks = kNever;   ///< The first broadcast that was only called.
    std::uint64_t miscounted_ticks = kNever;  ///< Ops from here on have an earlier one's stamps.
    std::uint64_t last_call_ticks = 0;
    std::vector<PendingCall> lone_calls;  ///< Those that no op took its id from.
  };

  /// Null for a record that has not been seen, too.
  Place* place_of(const auto& stamped) {
    return stamped.ticks == 0 ? nullptr : value_for(places_, std::uint32_t{stamped.record.comm});
  }

  Nanos time(std::uint64_t ticks) { return ticks == 0 ? kUnknownTime : clock_.at(ticks); }

  void observe(const LoggedOp& logged) {
    if (logged.op.ticks == 0 &&
        static_cast<Collective>(logged.call.record.function) == Collective::broadcast) {
      if (Place* called = place_of(logged.call))
        called->broadcast_ticks = std::min(called->broadcast_ticks, logged.call.ticks);
    }
    Place* place = place_of(logged.op);
    if (place == nullptr) return;
    const std::uint32_t function = logged.op.record.function;
    if (function != format::kSendCode && function != format::kRecvCode) place->collectives.push_back(&logged);
    if (logged.first_start_gpu_ns != 0) {
      place->gpu_clock->observe(logged.first_start_gpu_ns, time(logged.first_start_ticks));
    }
    if (logged.last_end_gpu_ns != 0)
      place->gpu_clock->observe(logged.last_end_gpu_ns, time(logged.last_end_ticks));
  }

  /// NCCL 2.29 and 2.30 fuse broadcasts from several roots into work that only the GPU counts. The calls do
  /// not show that, but a later kernel that began before its own call does.
  void find_lost_count(Place& place, const std::vector<LoggedOp>& ops) {
    const auto began_before_call = [&](const LoggedOp& logged) {
      return logged.call.ticks > place.broadcast_ticks && logged.first_start_gpu_ns != 0 &&
             place_of(logged.op) == &place &&
             place.gpu_clock->at(logged.first_start_gpu_ns, time(logged.first_start_ticks)) + kStampSlack <
                 time(logged.call.ticks);
    };
    if (place.broadcast_ticks != kNever && std::ranges::any_of(ops, began_before_call))
      place.miscounted_ticks = place.broadcast_ticks;
  }

  void time_channels(const LoggedOp& logged, const Place& place, Op& op) {
    GpuClock& gpu_clock = *place.gpu_clock;
    const auto when = [&](std::uint64_t gpu_ns, std::uint64_t ticks) {
      const Nanos noticed = time(ticks);
      const Nanos on_gpu = gpu_ns == 0 ? noticed : gpu_clock.at(gpu_ns, noticed);
      // Only a timer that was reset puts a kernel before its call.
      return on_gpu < op.called ? noticed : on_gpu;
    };
    if (logged.starts == 0) return;
    writer_.shared.level = std::max(writer_.shared.level, Level::kernels);
    if (logged.op.ticks > place.miscounted_ticks ||
        std::ranges::binary_search(place.overwritten, logged.id)) {
      op.flags &= ~format::kTimed;
      return;
    }
    op.start = when(logged.first_start_gpu_ns, logged.first_start_ticks);
    op.open_channels = static_cast<std::uint8_t>(std::clamp(logged.starts - logged.ends, 0, 255));
    if (op.open_channels == 0)
      op.end = std::clamp(when(logged.last_end_gpu_ns, logged.last_end_ticks), op.start,
                          op.start + kLongestKernel);
  }

  void add_op(const LoggedOp& logged, const WriterLog& log) {
    const format::OpRecord& record = logged.op.record;
    if (logged.op.ticks == 0) {
      if (Place* place = place_of(logged.call)) {
        const format::CallSize* size = value_for(log.call_sizes, logged.id);
        place->lone_calls.push_back(
            {time(logged.call.ticks), static_cast<Collective>(logged.call.record.function), logged.id,
             size != nullptr ? size->count : 0,
             size != nullptr ? static_cast<DataType>(size->data_type) : DataType::unknown});
      }
      return;
    }
    Place* place = place_of(logged.op);
    if (place == nullptr) {
      ++strays_;
      return;
    }
    Op op{.called = time(logged.call.ticks),
          .enqueued = time(logged.op.ticks),
          .count = record.count,
          .id = record.id,
          .seq = record.seq,
          .order = record.order,
          .peer = record.peer,
          .function = static_cast<Collective>(record.function),
          .type = static_cast<DataType>(record.data_type),
          .algorithm = static_cast<Algorithm>(record.algorithm),
          .protocol = static_cast<Protocol>(record.protocol),
          .channels = record.channels,
          .flags = static_cast<std::uint8_t>(record.flags & ~(kEndsEarly | kUnreported))};
    op.stream = record.stream & 127U;
    if (stamps_early(op.algorithm) && synchronises(op.function)) op.flags |= kEndsEarly;
    time_channels(logged, *place, op);
    Membership& membership = *place->membership;
    if (const std::uint64_t ticks = logged.call.ticks != 0 ? logged.call.ticks : logged.op.ticks;
        ticks >= place->last_call_ticks) {
      place->last_call_ticks = ticks;
      membership.member.last_caller = logged.call.thread;
    }
    (is_numbered(op) ? membership.member.collectives : membership.member.messages).push_back(op);
    const std::array threads{logged.call.thread, logged.op.thread, logged.channel_thread, record.comm + 0U};
    if (std::exchange(recent_threads_, threads) != threads)
      membership.threads.insert(threads.begin(), threads.end() - 1);
  }

  static void put_in_order(Place& place) {
    Member& member = place.membership->member;
    if (!std::ranges::is_sorted(member.collectives, {}, position))
      std::ranges::stable_sort(member.collectives, {}, position);
    std::ranges::stable_sort(member.messages, {}, &Op::enqueued);

    std::vector<PendingCall>& calls = place.lone_calls;
    std::ranges::sort(calls, {}, &PendingCall::time);
    auto later = calls.begin();
    for (Op& message : member.messages) {
      while (later != calls.end() && later->time <= message.enqueued) ++later;
      if (later != calls.begin() && !known(message.called) && (message.flags & format::kFromGraph) == 0) {
        message.called = std::prev(later)->time;
      }
    }
    add_unreported(member, calls);
  }

  Transfer make_transfer(const LoggedTransfer& logged) {
    const format::TransferRecord& record = logged.start.record;
    Transfer transfer{record.op,    record.peer,         record.channel,           record.sends != 0,
                      record.steps, logged.start.thread, time(logged.start.ticks), time(logged.end_ticks)};
    transfer.steps.reserve(logged.steps.size());
    for (const auto& [ticks, number, bytes] : logged.steps) {
      transfer.steps.push_back(
          {time(ticks[0]), time(ticks[1]), time(ticks[2]), time(ticks[3]), time(ticks[4]), number, bytes});
    }
    return transfer;
  }

  TickClock& clock_;
  WriterTrace& writer_;
  std::map<std::uint32_t, Place> places_;
  std::map<int, GpuClock> gpu_clocks_;
  std::array<std::uint32_t, 4> recent_threads_{};  ///< And their communicator: most ops add none.
  std::size_t strays_ = 0;
};

}  // namespace

void add_memberships(std::span<const StatedFact> facts, const WriterLog& log, TickClock& clock,
                     WriterTrace& writer) {
  std::map<std::uint32_t, std::size_t> places;
  for (const StatedFact& fact : facts) {
    const std::string_view kind = field(fact.fields, "kind");
    const std::size_t* place =
        value_for(places, number_field<std::uint32_t>(fact.fields, "number").value_or(0));
    Membership* stated = place != nullptr ? &writer.memberships[*place] : nullptr;
    if (kind == "comm_end" && stated != nullptr) stated->member.destroyed = clock.at(fact.ticks);
    std::optional<Membership> made = kind == "comm" ? read_membership(fact, clock) : std::nullopt;
    if (made && stated != nullptr) {
      made->member.created = stated->member.created;
      *stated = std::move(*made);
    } else if (made) {
      places[made->number] = writer.memberships.size();
      writer.memberships.push_back(std::move(*made));
    }
  }
  Sorter sorter(clock, writer);
  sorter.add_ops(log);
  add_launch_times(log, clock, writer);
  sorter.add_transfers(log);
  if (sorter.strays() > 0 && !writer.shared.lost_beginning) {
    writer.warnings.push_back(
        {.code = NoteCode::stray_ops, .subject = show_process(writer.shared), .count = sorter.strays()});
  }
}

}  // namespace collsight
