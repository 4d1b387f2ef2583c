// Every reading of a search, on disk as it comes. A search that is run again gets these in place of new ones,
// and so comes to where it was interrupted.
#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include "base/files.hpp"
#include "worker/batch.hpp"

namespace collsight::search {

/// How the file begins.
constexpr std::string_view kJournalMark = "collsight tune journal 1: ";

class Journal {
 public:
  /// `setting` is a line on all that readings depend on. It is an error if the file has another, or is
  /// no journal.
  Journal(std::filesystem::path file, const std::string& setting);

  /// The next kept reading of such a batch, or else a new one from `measure`.
  BatchTimes read(const Batch& batch, const Measure& measure);

  [[nodiscard]] std::size_t replayed() const { return replayed_; }

 private:
  void append(std::string_view text) const;

  std::filesystem::path path_;
  Descriptor file_;
  std::map<std::string, std::deque<BatchMessage>, std::less<>> kept_;
  std::size_t replayed_ = 0;
};

}  // namespace collsight::search
