#include "support/summaries.hpp"

#include <fmt/core.h>

#include <fstream>
#include <random>

#include "probes/format/block_packer.hpp"
#include "probes/format/fields.hpp"
#include "probes/summary/summariser.hpp"

namespace collsight::test {
namespace {

constexpr Nanos kSummariesBegan = std::chrono::hours{1};
constexpr std::int64_t kSummariesBootedUnixNs = 1'700'000'000'000'000'000;

/// Whole iterations, which all ranks share.
struct SharedStretch {
  TimeSpan span;
  int iterations = 0;
  const PlantedSpell* spell = nullptr;
};

/// A long iteration has its calls at its end.
std::vector<SharedStretch> shared_stretches(const SummarisedJob& job, Nanos& lost) {
  std::mt19937 random(job.seed);
  std::normal_distribution<double> noise(1, job.noise);
  std::vector<SharedStretch> stretches;
  for (Nanos now{}; now < job.length;) {
    const auto found =
        std::ranges::find_if(job.spells, [now](const PlantedSpell& each) { return each.span.holds(now); });
    const PlantedSpell* spell = found != job.spells.end() ? &*found : nullptr;
    const Nanos longest = std::clamp<Nanos>(now / 192, Nanos{summary::kLongestStretchNs / 64},
                                            Nanos{summary::kLongestStretchNs});
    const Nanos more = spell != nullptr ? spell->more : Nanos{};
    const int iterations = static_cast<int>(std::max<std::int64_t>(1, longest / (job.iteration + more)));
    const Nanos end = now + iterations * (scaled(job.iteration, noise(random)) + more);
    stretches.push_back({{more > longest ? now + more : now, end}, iterations, spell});
    lost += iterations * more;
    now = end;
  }
  return stretches;
}

void add_summary_fact(format::BlockPacker& packer, std::uint32_t id, std::uint64_t ticks,
                      const format::Fields& fields) {
  const std::string text = format::encode(fields);
  const auto bytes = static_cast<std::uint32_t>(text.size());
  const format::FactPiece head{id, bytes, 0, bytes, ticks};
  std::vector<format::Word> words(format::words_for(sizeof(head) + bytes));
  std::memcpy(words.data(), &head, sizeof(head));
  text.copy(reinterpret_cast<char*>(words.data()) + sizeof(head), bytes);
  packer.add({format::FactPiece::kType, format::BlockPacker::kOwnThread, ticks, words});
}

void write_summary(const std::filesystem::path& folder, const SummarisedJob& job, int rank,
                   std::span<const SharedStretch> stretches) {
  const int host = rank / job.ranks_per_host;
  const Nanos ahead = host == (job.ranks - 1) / job.ranks_per_host ? job.clock_of_last_host : Nanos{};
  const auto clocks = [&](Nanos time) {
    const std::int64_t ns = (kSummariesBegan + time).count();
    return format::ClockPair{static_cast<std::uint64_t>(ns), ns, kSummariesBootedUnixNs + ns + ahead.count()};
  };
  format::BlockPacker packer;
  const std::uint64_t began = clocks({}).ticks;
  add_summary_fact(packer, 1, began, {{"kind", "level"}, {"level", "launches"}});
  // As in a job with tensor and data parallelism.
  const std::array<std::array<int, 3>, 3> comms{
      {{1, rank, job.ranks},
       {0x100000 + host, rank % job.ranks_per_host, job.ranks_per_host},
       {0x200000 + rank % job.ranks_per_host, host, job.ranks / job.ranks_per_host}}};
  for (std::uint32_t at = 0; at < comms.size(); ++at) {
    const auto [id, own, size] = comms.at(at);
    add_summary_fact(packer, at + 2, began,
                     {{"kind", "comm"},
                      {"number", std::to_string(at + 1)},
                      {"id", fmt::format("{:x}", id)},
                      {"rank", std::to_string(own)},
                      {"ranks", std::to_string(size)}});
    constexpr std::uint32_t kSeries = 256;
    for (std::uint32_t series = 0; series < kSeries; ++series) {
      const bool differs = rank == job.mismatched_rank && at == 1 && series == kSeries / 2;
      packer.add(format::CallsChecksum{clocks(job.length / kSeries * series).monotonic_ns,
                                       clocks(job.length / kSeries * (series + 1)).monotonic_ns, at + 1,
                                       series * kSeries, kSeries, series + (differs ? 1 : 0)},
                 began);
    }
  }
  std::minstd_rand random(job.seed + static_cast<unsigned>(rank) + 1);
  std::uniform_real_distribution<double> noise(1 - 2 * job.noise, 1 + 2 * job.noise);
  // Pipeline stages differ in how long they wait.
  const Nanos usual_busy = scaled(job.iteration, 0.2 + 0.1 * (host % 4));
  for (const auto& [span, iterations, spell] : stretches) {
    const bool is_late = spell != nullptr && std::ranges::count(spell->ranks, rank) > 0;
    const bool waits = spell != nullptr && spell->kind <= PlantedSpell::network && !is_late;
    const Nanos busy = iterations * (scaled(usual_busy, noise(random)) + (waits ? spell->more : Nanos{}));
    const auto calls = static_cast<std::uint32_t>(iterations * job.calls);
    packer.add(
        format::StretchRecord{
            .first_ns = clocks(span.from).monotonic_ns,
            .last_ns = clocks(span.until).monotonic_ns,
            .busy_ns = static_cast<std::uint64_t>(scaled(busy, job.timed).count()),
            .elements =
                calls *
                std::uint64_t{spell != nullptr && spell->kind == PlantedSpell::other_work ? 64U : 4096U},
            .calls = calls,
            .timed = static_cast<std::uint32_t>(job.timed * calls),
            .written_mib = is_late ? static_cast<std::uint32_t>(spell->written >> 20U) : 0},
        clocks(span.until).ticks);
  }
  const std::string name = fmt::format("node-{}", host);
  const std::string fields = format::encode({{"probe", "nccl"},
                                             {"host", name},
                                             {"clock", name},
                                             {"pid", std::to_string(1000 + rank)},
                                             {"rank", std::to_string(rank)},
                                             {"ranks", std::to_string(job.ranks)}});
  const format::ClockPair end = clocks(stretches.back().span.until);
  const format::SegmentHeader header{.magic = format::kSegmentMagic,
                                     .version = format::kVersion,
                                     .header_bytes = 4096,
                                     .status = {.alive_ticks = end.ticks,
                                                .state = format::WriterState::exited,
                                                .blocks = static_cast<std::uint16_t>(packer.blocks().size())},
                                     .writer = static_cast<std::uint64_t>(rank) + 1,
                                     .number = format::kSummaryNumber,
                                     .block_bytes = format::kBlockBytes,
                                     .fields_bytes = fields.size(),
                                     .clocks = {clocks({}), end}};
  std::ofstream file(folder / fmt::format("rank{}{}", rank, format::kSummarySuffix), std::ios::binary);
  file << format::encode_header(header, fields);
  for (const format::Block& block : packer.blocks())
    file.write(reinterpret_cast<const char*>(&block), sizeof(block));
}

}  // namespace

Nanos write_summaries(const std::filesystem::path& folder, const SummarisedJob& job) {
  Nanos lost{};
  const std::vector<SharedStretch> stretches = shared_stretches(job, lost);
  std::filesystem::create_directories(folder);
  for (int rank = 0; rank < job.ranks; ++rank) write_summary(folder, job, rank, stretches);
  return lost;
}

}  // namespace collsight::test
