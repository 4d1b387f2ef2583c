#include "support/segment_builder.hpp"

#include <fmt/core.h>

#include <fstream>
#include <vector>

namespace collsight::test {
namespace {

constexpr std::int64_t kBootedNs = 1'000'000'000'000;
constexpr std::int64_t kWallAtBootNs = 1'700'000'000'000'000'000;
constexpr std::uint64_t kTicksPerNs = 2;

std::uint64_t gpu_ns(Nanos time) { return static_cast<std::uint64_t>(kWallAtBootNs + time.count()); }

}  // namespace

SegmentBuilder::SegmentBuilder(const std::filesystem::path& folder, int rank, int ranks,
                               format::Fields process, ClockFault clock, Nanos began)
    : clock_(clock), began_(began) {
  static std::uint64_t writers = 0;
  process.merge(format::Fields{{"probe", "nccl"},
                               {"host", "node-0"},
                               {"pid", std::to_string(1000 + rank)},
                               {"started", std::to_string(began.count())},
                               {"attempt", "0"},
                               {"rank", std::to_string(rank)},
                               {"ranks", std::to_string(ranks)}});
  process.emplace("clock", process["host"]);
  std::erase_if(process, [](const auto& field) { return field.second.empty(); });
  const std::string fields = format::encode(process);
  const format::SegmentHeader header{.magic = format::kSegmentMagic,
                                     .version = format::kVersion,
                                     .header_bytes = 4096,
                                     .writer = ++writers,
                                     .block_bytes = format::kBlockBytes,
                                     .fields_bytes = fields.size(),
                                     .clocks = {clocks(Nanos{}), clocks(std::chrono::seconds{1})}};
  std::filesystem::create_directories(folder);
  path_ = folder / fmt::format("rank{}.{}.{}{}", rank, process["probe"], writers, format::kSegmentSuffix);
  std::ofstream(path_, std::ios::binary) << format::encode_header(header, fields);
}

std::int64_t SegmentBuilder::monotonic_ns(Nanos time) const {
  return kBootedNs + (began_ + time + clock_.offset + scaled(began_ + time, clock_.drift_ppm * 1e-6)).count();
}

std::uint64_t SegmentBuilder::ticks(Nanos time) const {
  return kTicksPerNs * static_cast<std::uint64_t>(monotonic_ns(time));
}

format::ClockPair SegmentBuilder::clocks(Nanos time) const {
  return {ticks(time), monotonic_ns(time), kWallAtBootNs + monotonic_ns(time) - clock_.set_back.count()};
}

void SegmentBuilder::flush(format::Block& block) const {
  block.header.seal = format::make_seal(block.header, std::span(block.words).first(block.header.used));
  std::ofstream(path_, std::ios::binary | std::ios::app)
      .write(reinterpret_cast<const char*>(&block), sizeof(block));
}

void SegmentBuilder::add_bytes(Nanos time, std::uint8_t type, const void* payload, std::size_t bytes,
                               std::uint32_t thread) {
  const std::size_t words = 1 + format::words_for(bytes);
  std::unique_ptr<format::Block>& block = blocks_[thread];
  if (!block || block->header.used + words > format::kBlockWords) {
    if (block) flush(*block);
    block = std::make_unique<format::Block>(format::Block{{format::kBlockMagic, thread, ticks(time)}});
  }
  block->words[block->header.used] = format::make_head(type, words, ticks(time));
  std::memcpy(&block->words[block->header.used + 1], payload, bytes);
  block->header.used += words;
}

std::uint32_t SegmentBuilder::fact(Nanos time, const format::Fields& fields) {
  const std::string text = format::encode(fields);
  const auto bytes = static_cast<std::uint32_t>(text.size());
  const format::FactPiece head{next_id(), bytes, 0, bytes, ticks(time)};
  const std::string piece = std::string(reinterpret_cast<const char*>(&head), sizeof(head)) + text;
  add_bytes(time, format::FactPiece::kType, piece.data(), piece.size(), kCaller);
  return head.id;
}

std::uint32_t SegmentBuilder::communicator(std::uint64_t id, int rank, int ranks, int nodes) {
  fact(Nanos{}, {{"kind", "comm"},
                 {"number", std::to_string(++communicators_)},
                 {"id", fmt::format("{:x}", id)},
                 {"rank", std::to_string(rank)},
                 {"ranks", std::to_string(ranks)},
                 {"nodes", std::to_string(nodes)}});
  return communicators_;
}

std::uint32_t SegmentBuilder::enqueue(Nanos time, format::OpRecord op) {
  const bool is_message = op.function == format::kSendCode || op.function == format::kRecvCode;
  op.id = next_id();
  op.seq = seqs_[{static_cast<int>(op.comm), static_cast<int>(op.function), is_message ? op.peer : 0}]++;
  op.order = is_message ? orders_[op.comm] : orders_[op.comm]++;
  add(time - std::chrono::microseconds{10}, format::CallRecord{op.id, op.comm, op.function});
  add(time, op);
  return op.id;
}

void SegmentBuilder::start(Nanos time, std::uint32_t op, std::uint32_t channel, Nanos noticed_after) {
  add(time + noticed_after, format::ChannelStart{op, channel, gpu_ns(time)}, kProxy);
}

void SegmentBuilder::end(Nanos time, std::uint32_t op, std::uint32_t channel, Nanos noticed_after) {
  add(time + noticed_after, format::ChannelEnd{op, channel, gpu_ns(time)}, kProxy);
}

void SegmentBuilder::finish(Nanos time, format::WriterState state, std::uint64_t dropped) {
  for (const auto& [thread, block] : blocks_) flush(*block);
  blocks_.clear();
  const format::WriterStatus status{
      ticks(time),
      dropped,
      dropped > 0 ? ticks(time) : 0,
      0,
      state,
      static_cast<std::uint16_t>(std::filesystem::file_size(path_) / format::kBlockBytes)};
  std::fstream file(path_, std::ios::binary | std::ios::in | std::ios::out);
  file.seekp(offsetof(format::SegmentHeader, status))
      .write(reinterpret_cast<const char*>(&status), sizeof(status));
}

format::OpRecord all_reduce(std::uint32_t comm, std::uint64_t count) {
  return {.comm = comm & 0xffffffU,
          .function = 4,
          .count = count & 0xffffffffffffU,
          .data_type = 7,
          .flags = format::kTimed,
          .algorithm = 1,
          .protocol = 2,
          .channels = 2};
}

format::OpRecord message(std::uint32_t comm, std::uint8_t function, int peer, std::uint64_t count) {
  format::OpRecord op = all_reduce(comm, count);
  op.function = function;
  op.peer = peer;
  return op;
}

}  // namespace collsight::test
