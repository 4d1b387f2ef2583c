// Judges all the jobs in a folder, one at a time: once, or again and again.
#pragma once

#include <functional>

#include "workflows/jobs/census.hpp"

namespace collsight::jobs {

class JobFolder {
 public:
  JobFolder(const std::filesystem::path& root, const DiagnosisOptions& options)
      : root_(root), options_(options), index_(root), census_(root) {}

  /// A job that has ended is judged whole, and again only if its files change. Of one that runs, only the
  /// last `window` is judged, if there is one.
  JobList look(std::optional<Nanos> window = {});

 private:
  struct Judged {
    Stamp stamp = 0;
    Figures figures;
    std::string error;
  };

  [[nodiscard]] Judged judge(const FoundRun& run, std::optional<Nanos> window) const;

  std::filesystem::path root_;
  DiagnosisOptions options_;
  FolderIndex index_;
  Census census_;
  std::map<Stamp, Judged> ended_;
};

struct News {
  std::vector<ListedRun>
      runs;  ///< Those that are new, have ended, or have another verdict or other culprits.
  bool some_are_gone = false;
};

/// Ends the process when it is interrupted.
[[noreturn]] void follow_jobs(JobFolder& folder, Nanos interval,
                              const std::function<void(const JobList&, const News&)>& on_look);

}  // namespace collsight::jobs
