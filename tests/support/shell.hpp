// Runs commands as a user would, in a folder that goes away with the test.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>

namespace collsight::test {

/// Such as "lib/libcollsight-socket.so" in the build, and "tests/fixtures" in the source.
std::filesystem::path built(const std::string& relative);
std::filesystem::path source(const std::string& relative);

struct Outcome {
  int status = 0;  ///< As the shell gives it: 128 and the number for a signal.
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& relative) const { return path_ / relative; }

  /// Runs a bash script here. The built `collsight` is on its PATH, and $BUILD and $SOURCE are set.
  [[nodiscard]] Outcome run(const std::string& script) const;

  void write(const std::string& relative, const std::string& content) const;
  [[nodiscard]] std::string read(const std::string& relative) const;

 private:
  std::filesystem::path path_;
};

}  // namespace collsight::test
