// What the tests of diagnosis share.
#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <functional>

#include "analysis/diagnose/diagnosis.hpp"
#include "base/text.hpp"
#include "output/text/findings.hpp"
#include "output/text/notes.hpp"
#include "support/shell.hpp"
#include "support/synthetic.hpp"
#include "trace/recording.hpp"

namespace collsight::test {

using namespace std::chrono_literals;
using format::WriterState;
using testing::HasSubstr;

inline Diagnosis diagnosis_of(const SyntheticJob& job, const DiagnosisOptions& options = {}) {
  const Scratch scratch;
  write_synthetic(scratch.path(), job);
  return diagnose(read_recording(scratch.path()), options);
}

/// "late_rank 2, slow_link 0>1", or the verdict if there is no finding.
inline std::string culprits(const Diagnosis& diagnosis) {
  std::vector<std::string> all;
  for (const Finding& finding : diagnosis.findings) {
    all.emplace_back(name(finding.cause));
    if (!finding.ranks.empty()) all.back() += " " + show_ranges(finding.ranks);
    if (finding.peer) all.back() += ">" + std::to_string(*finding.peer);
  }
  return all.empty() ? std::string(name(diagnosis.verdict)) : joined(all, ", ");
}

inline std::string words_of(const Diagnosis& diagnosis) {
  std::string text = joined(note_texts(diagnosis), " ");
  for (const Finding& finding : diagnosis.findings) {
    const FindingText words = describe(finding);
    text += words.summary + joined(words.evidence, " ") + words.advice;
  }
  return text;
}

/// A job whose every record the test writes. All ranks begin in communicator number 1, with ten healthy
/// all-reduces.
class Script {
 public:
  static constexpr Nanos kThen = 200ms;  ///< After those.

  /// `process` gives a rank's further fields.
  explicit Script(int ranks, std::uint8_t flags = format::kTimed,
                  const std::function<format::Fields(int)>& process = {})
      : flags_(flags) {
    for (int rank = 0; rank < ranks; ++rank) {
      SegmentBuilder& builder =
          builders_.emplace_back(scratch_.path(), rank, ranks, process ? process(rank) : format::Fields{});
      builder.communicator(0xa, rank, ranks);
      for (int round = 1; round <= 10; ++round) finished(rank, round * 10ms, all_reduce(1));
    }
  }

  SegmentBuilder& operator[](int rank) { return builders_[rank]; }

  std::uint32_t begun(int rank, Nanos time, format::OpRecord op) {
    op.flags = flags_;
    const std::uint32_t id = builders_[rank].enqueue(time, op);
    if (flags_ != 0) builders_[rank].start(time + 20us, id);
    return id;
  }
  void finished(int rank, Nanos time, const format::OpRecord& op, Nanos length = 1ms) {
    const std::uint32_t id = begun(rank, time, op);
    if (flags_ != 0) builders_[rank].end(time + length, id);
  }

  void ends(int rank, Nanos time, WriterState state, std::uint64_t dropped = 0) {
    builders_[rank].finish(time, state, dropped);
    ended_.push_back(rank);
  }

  /// The ranks that have not ended are killed at `time`.
  Trace trace(Nanos time) {
    for (int rank = 0; rank < std::ssize(builders_); ++rank) {
      if (std::find(ended_.begin(), ended_.end(), rank) == ended_.end()) ends(rank, time, WriterState::open);
    }
    return read_recording(scratch_.path());
  }
  [[nodiscard]] const Scratch& folder() const { return scratch_; }

  Diagnosis killed_at(Nanos time) { return diagnose(trace(time)); }

 private:
  Scratch scratch_;
  std::uint8_t flags_;
  std::deque<SegmentBuilder> builders_;
  std::vector<int> ended_;
};

}  // namespace collsight::test
