// Watches a job until it records, so as to say why if it never does.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include "workflows/record/stacks/descendants.hpp"

namespace collsight::record {

/// Why a job recorded nothing.
struct NoRecording {
  enum class Reason : std::uint8_t {
    rccl,
    old_nccl,
    variables_lost,
    no_new_file,
    no_communicator,
    ranks_elsewhere,
    no_nccl
  };
  Reason cause{};
  std::string subject;  ///< The library, folder or launcher that the cause is about.
};

class JobWatch {
 public:
  /// What `folder` holds now belongs to earlier jobs.
  explicit JobWatch(std::filesystem::path folder);

  /// Notes which libraries the job's processes on this host have loaded.
  void look(pid_t job);

  [[nodiscard]] bool recorded() const;
  [[nodiscard]] NoRecording why_nothing(const std::filesystem::path& program) const;

 private:
  void look_at(pid_t process);

  std::filesystem::path folder_;
  std::set<std::string> earlier_;
  std::set<std::string> earlier_under_rccl_;
  Descendants descendants_;
  bool recording_ = false;
  std::string nccl_;  ///< The path of the last NCCL seen.
  bool plugin_loaded_ = false;
  bool variables_lost_ = false;
};

}  // namespace collsight::record
