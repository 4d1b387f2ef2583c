// A profiler plugin under test, with its settings, a private copy of its library and a folder for its output.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "base/units.hpp"
#include "probes/nccl/interface.hpp"

namespace collsight::benchmark {

/// Loads a copy of a library, which shares no state with other copies.
void* load_copy(const std::filesystem::path& library, const std::filesystem::path& copy);

class Contender {
 public:
  /// `description` is NAME=PLUGIN[,VARIABLE=VALUE]..., in which {} stands for the output folder.
  explicit Contender(const std::string& description);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const nccl::PluginV5& plugin() const { return *plugin_; }
  [[nodiscard]] std::filesystem::path output() const { return folder_.path() / "output"; }
  [[nodiscard]] Bytes output_bytes() const;
  /// The value that its description gives a variable, or empty text.
  [[nodiscard]] std::string setting(const std::string& variable) const;

  /// Sets its variables, and gives its context.
  [[nodiscard]] void* init(const nccl::InitArguments& comm) const;
  /// Finalizes the contexts and unloads the plugin, which is when some write their output.
  void finish(const std::vector<void*>& contexts);

 private:
  TemporaryFolder folder_;
  std::string name_;
  std::vector<std::pair<std::string, std::string>> variables_;
  void* library_ = nullptr;
  const nccl::PluginV5* plugin_ = nullptr;
};

/// The description of this build's plugin at a level.
std::string collsight_at(const std::string& level);

}  // namespace collsight::benchmark
