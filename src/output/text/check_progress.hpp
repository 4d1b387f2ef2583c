// Shows on stderr how far a sweep has come: one line that a terminal redraws, or else a few lines in all.
#pragma once

#include <string>

namespace collsight {

class CheckProgress {
 public:
  CheckProgress();
  CheckProgress(const CheckProgress&) = delete;
  CheckProgress& operator=(const CheckProgress&) = delete;
  /// Erases the line.
  ~CheckProgress();

  void show(std::size_t done, std::size_t planned, const std::string& doing);

 private:
  bool redraws_;
  std::string shown_;
  std::size_t parts_logged_ = 0;
};

}  // namespace collsight
