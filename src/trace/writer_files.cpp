#include "trace/writer_files.hpp"

#include <numeric>

namespace collsight {
namespace {

/// The thread that writes clock pairs takes one of the first blocks.
constexpr std::size_t kBlocksWithClocks = 32;
constexpr std::size_t kBlocksBetweenTakes = 64;
/// A thread may write into a segment for this long after the next one has begun.
constexpr Nanos kSegmentOverlap = std::chrono::seconds{5};
/// Between a call and its op; and between a kernel and the kernel probe's record of it.
constexpr Nanos kLongestCall = std::chrono::milliseconds{100};
constexpr Nanos kLongestDrain = std::chrono::seconds{2};
/// A window's edge moves this far at most, so as not to part the calls of a group.
constexpr Nanos kEdgeSlack = std::chrono::milliseconds{2};

bool is_standing(const RawRecord& record) {
  return record.type == format::FactPiece::kType || record.type == format::ClockRecord::kType;
}

bool is_sound(const format::StretchRecord& stretch) {
  constexpr std::int64_t kLatestNs = std::int64_t{1} << 60U;
  return 0 <= stretch.first_ns && stretch.first_ns <= stretch.last_ns && stretch.last_ns < kLatestNs;
}

/// Gives the other records to `facts`.
summary::Summary read_summary(SegmentReader& file, WriterLog* facts) {
  summary::Summary read;
  std::set<std::uint16_t> slots;
  std::set<std::uint16_t> after_damage;
  file.read_new([&](std::span<const RawRecord> records) {
    if (records.empty()) after_damage = slots;
    for (const RawRecord& record : records) {
      if (record.type == format::StretchRecord::kType) {
        auto stretch = record.as<format::StretchRecord>();
        if (read.stretches.empty() || read.stretches.back().slot != stretch.slot) slots.insert(stretch.slot);
        stretch.incomplete |= after_damage.erase(stretch.slot);
        if (is_sound(stretch)) read.stretches.push_back(stretch);
      } else if (record.type == format::CallsChecksum::kType) {
        read.checksums.push_back(record.as<format::CallsChecksum>());
      } else if (facts != nullptr && is_standing(record)) {
        facts->add(record);
      }
    }
  });
  return read;
}

std::optional<std::uint64_t> stated_ticks(const SegmentReader& segment, std::string_view name) {
  return number_field<std::uint64_t>(segment.process(), name);
}

}  // namespace

WriterFiles::WriterFiles(std::vector<SegmentReader> files) : files_(std::move(files)) {
  WriterLog facts;
  summary::Summary read;
  std::vector<SegmentReader> outlined = files_;
  if (files_.back().is_summary()) read = read_summary(outlined.back(), &facts);
  summarised_ = read.stretches.size();
  pairs_ = facts.clocks;
  for (const SegmentReader& file : files_)
    pairs_.insert(pairs_.end(), file.header().clocks.begin(), file.header().clocks.end());
  for (const SegmentReader& segment : segments())
    first_ticks_.push_back(stated_ticks(segment, format::kExcerptFrom).value_or(segment.first_ticks()));
  std::vector<std::size_t> first_blocks(kBlocksWithClocks);
  std::iota(first_blocks.begin(), first_blocks.end(), 0);
  if (!segments().empty()) {
    segments().back().read_blocks(first_blocks, [this](std::span<const RawRecord> records) {
      for (const RawRecord& record : records) {
        if (record.type == format::ClockRecord::kType)
          pairs_.push_back(record.as<format::ClockRecord>().pair);
      }
    });
  }
  facts.clocks = pairs_;
  find_held_spans();

  const bool is_whole = files_.back().is_summary() && !format::is_open(files_.back().header().status.state) &&
                        outlined.back().damaged_blocks() == 0 && !outlined.back().cut_short();
  Nanos after = Nanos::min();
  for (const format::StretchRecord& stretch : read.stretches) after = std::max(after, Nanos{stretch.last_ns});
  if (!is_whole && records_collectives()) summarise_segments(after, facts);
  for (const auto* stretches : {&read.stretches, &made_.stretches}) {
    for (const format::StretchRecord& stretch : *stretches) {
      calls_[stretch.slot] += stretch.calls;
      if (stretch.calls > 0) last_calls_ = TimeSpan{Nanos{stretch.first_ns}, Nanos{stretch.last_ns}};
    }
  }
  // Only the summary has been read, so only its damage is known.
  outline_ = make_writer_trace(outlined, facts);
  summary_facts_ = std::move(facts.facts);
  life_ = {outline_.shared.first_seen, outline_.shared.last_seen};
}

std::span<const SegmentReader> WriterFiles::segments() const { return without_summary(std::span(files_)); }

bool WriterFiles::records_collectives() const {
  return collsight::records_collectives(format::field(files_.front().process(), "probe"));
}

Bytes WriterFiles::held_bytes() const {
  Bytes bytes = 0;
  for (const SegmentReader& segment : segments())
    bytes += segment.header().status.blocks * format::kBlockBytes;
  return bytes;
}

std::uint64_t WriterFiles::ticks_at(Nanos time) const {
  return time == Nanos::min() ? 0 : time == Nanos::max() ? UINT64_MAX : TickClock(pairs_).ticks_at(time);
}

void WriterFiles::find_held_spans() {
  TickClock clock(pairs_);
  const std::span<const SegmentReader> all = segments();
  for (std::size_t at = 0; at < all.size(); ++at) {
    const format::SegmentHeader& header = all[at].header();
    const std::uint64_t begun = first_ticks_[at] != 0 ? first_ticks_[at] : header.status.alive_ticks;
    if (at == 0 || follows_deleted(all, at))
      held_.push_back({.from = header.number == 0 ? Nanos::min() : clock.at(begun)});
    if (at + 1 < all.size() && follows_deleted(all, at + 1)) {
      const std::uint64_t last = std::max(begun, all[at].last_block_ticks());
      held_.back().until = clock.at(stated_ticks(all[at], format::kExcerptUntil).value_or(last));
    }
  }
  held_ = united(std::move(held_));
}

void WriterFiles::summarise_segments(Nanos after, WriterLog& facts) {
  TickClock clock(pairs_);
  const format::ClockPair& began = files_.front().header().clocks[0];
  const Nanos began_at = clock.at(began.ticks);
  summary::Summariser summariser({began.ticks, began_at.count(), (began_at + clock.wall_offset()).count()});
  // The sums need to know which rank has which communicator.
  facts.facts.for_each_piece([&](const RawRecord& piece) { summariser.add(piece, 0); });
  const std::uint64_t from = ticks_at(after);
  std::size_t blocks = 0;
  for (std::size_t at = 0; at < segments().size(); ++at) {
    if (!may_hold(at, from, UINT64_MAX)) continue;
    SegmentReader(segments()[at]).read_new([&](std::span<const RawRecord> records) {
      for (const RawRecord& record : records) {
        facts.newest_ticks = std::max(facts.newest_ticks, record.ticks);
        if (record.type == format::ClockRecord::kType) facts.add(record);
        const bool is_wanted = record.type == format::FactPiece::kType || record.ticks > from;
        if (is_wanted && summariser.add(record, clock.at(record.ticks).count())) facts.add(record);
      }
      if (++blocks % kBlocksBetweenTakes == 0) summariser.take(INT64_MIN, made_);
    });
  }
  summariser.take_all(made_);
  std::erase_if(made_.stretches, std::not_fn(is_sound));
  const auto dropping = std::ranges::max_element(
      files_, {}, [](const SegmentReader& file) { return file.header().status.last_drop_ticks; });
  const format::WriterStatus& status = dropping->header().status;
  const Nanos last_drop = status.dropped > 0 ? clock.at(status.last_drop_ticks) : Nanos::min();
  std::map<int, Nanos> ends;
  for (format::StretchRecord& stretch : made_.stretches) {
    const Nanos before =
        std::exchange(ends.try_emplace(stretch.slot, after).first->second, Nanos{stretch.last_ns});
    if (before < last_drop || !without({before, Nanos{stretch.last_ns}}, held_).empty())
      stretch.incomplete = 1;
  }
}

summary::Summary WriterFiles::summary() const {
  summary::Summary all;
  if (SegmentReader file = files_.back(); file.is_summary()) all = read_summary(file, nullptr);
  all.stretches.resize(std::min(all.stretches.size(), summarised_));
  all.stretches.insert(all.stretches.end(), made_.stretches.begin(), made_.stretches.end());
  all.checksums.insert(all.checksums.end(), made_.checksums.begin(), made_.checksums.end());
  return all;
}

WriterTrace WriterFiles::read_latest() const {
  std::span<const SegmentReader> all = segments();
  std::size_t first = all.size() - 1;
  while (first > 0 && !follows_deleted(all, first)) --first;
  std::vector<SegmentReader> latest(all.begin() + static_cast<std::ptrdiff_t>(first), all.end());
  WriterLog log;
  for (SegmentReader& segment : latest) segment.read_new([&log](auto records) { log.add_all(records); });
  return make_writer_trace(latest, log);
}

bool WriterFiles::may_hold(std::size_t segment, std::uint64_t from, std::uint64_t until) const {
  const SegmentReader& file = files_[segment];
  if (first_ticks_[segment] > until && segment > 0) return false;
  if (segment + 1 == first_ticks_.size() || first_ticks_[segment + 1] == 0) return true;
  const bool has_next = !follows_deleted(segments(), segment + 1);
  const std::uint64_t last =
      std::max(file.header().status.alive_ticks, has_next ? first_ticks_[segment + 1] : 0);
  TickClock clock(pairs_);
  return from <= last || clock.span(from - last) < kSegmentOverlap;
}

std::size_t WriterFiles::for_each_record(const TimeSpan& span,
                                         const std::function<void(const RawRecord&)>& visit) const {
  const TimeSpan near = span.moved(-kLongestCall, records_collectives() ? kLongestCall : kLongestDrain);
  const std::uint64_t from = ticks_at(near.from);
  const std::uint64_t until = ticks_at(near.until);
  std::set<std::pair<std::uint32_t, std::uint32_t>> pieces;
  std::size_t damaged = 0;
  for (std::size_t at = 0; at < segments().size(); ++at) {
    if (!may_hold(at, from, until)) continue;
    SegmentReader segment = segments()[at];
    segment.read_new([&](std::span<const RawRecord> records) {
      for (const RawRecord& record : records) {
        const auto piece = record.as<format::FactPiece>();
        if (record.type == format::FactPiece::kType
                ? pieces.emplace(piece.id, piece.offset).second
                : is_standing(record) || (record.ticks >= from && record.ticks <= until))
          visit(record);
      }
    });
    damaged += segment.damaged_blocks() + (segment.cut_short() ? 1 : 0);
  }
  return damaged;
}

const WriterFiles::SegmentIndex& WriterFiles::index(std::size_t segment) {
  if (const auto found = indexes_.find(segment); found != indexes_.end()) return found->second;
  SegmentIndex made{files_[segment]};
  made.segment.read_new([&made](std::span<const RawRecord> records) {
    made.block_ticks.resize(made.segment.block_in_hand() + 1, {UINT64_MAX, 0});
    auto& [first, last] = made.block_ticks.back();
    for (const RawRecord& record : records) {
      first = std::min(first, record.ticks);
      last = std::max(last, record.ticks);
      if (is_standing(record))
        made.standing.emplace_back(record, std::vector(record.payload.begin(), record.payload.end()));
    }
  });
  return indexes_.emplace(segment, std::move(made)).first->second;
}

std::optional<WriterTrace> WriterFiles::read(const TimeSpan& span, std::span<const Nanos> later) {
  if (within(held_, span).empty()) return std::nullopt;
  const TimeSpan near = span.moved(-kLongestCall, records_collectives() ? kLongestCall : kLongestDrain);
  const std::uint64_t from = ticks_at(near.from);
  std::erase_if(indexes_,
                [&](const auto& each) { return !may_hold(each.first, from, ticks_at(near.until)); });

  WriterLog log;
  log.facts = summary_facts_;
  std::vector<SegmentReader> as_read(segments().begin(), segments().end());
  std::map<std::size_t, std::vector<bool>> taken;
  const auto read_until = [&](std::uint64_t until) {
    for (std::size_t at = 0; at < as_read.size(); ++at) {
      if (!may_hold(at, from, until)) continue;
      const SegmentIndex& known = index(at);
      const auto [blocks_taken, is_first] = taken.try_emplace(at, known.block_ticks.size());
      if (is_first) {
        as_read[at] = known.segment;
        for (const auto& [record, payload] : known.standing)
          log.add({record.type, record.thread, record.ticks, payload});
      }
      std::vector<std::size_t> blocks;
      for (std::size_t block = 0; block < known.block_ticks.size(); ++block) {
        const auto [first, last] = known.block_ticks[block];
        if (first > until || last < from || blocks_taken->second[block]) continue;
        blocks_taken->second[block] = true;
        blocks.push_back(block);
      }
      known.segment.read_blocks(blocks, [&log](auto records) { log.add_all(records); });
    }
  };
  read_until(ticks_at(near.until));
  const TimeSpan latest = span.moved(kEdgeSlack, kEdgeSlack);
  const std::uint64_t first = log.quietest_between(ticks_at(span.from), ticks_at(latest.from));
  const std::uint64_t end = log.quietest_between(ticks_at(span.until), ticks_at(latest.until));
  for (const Nanos time : later) {
    if (time > near.until && log.awaits_a_call_before(end)) read_until(ticks_at(time));
  }
  log.keep_between(first, end, span);
  return make_writer_trace(as_read, log);
}

}  // namespace collsight
