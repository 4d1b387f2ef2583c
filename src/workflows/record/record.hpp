// The environment that loads the probes into a program.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace collsight::cli {

struct ProbeChoice {
  std::filesystem::path folder;
  std::string level;  ///< Empty, here and below, leaves it to the environment.
  std::optional<int> sample;
  bool gpu_kernels = false;
  bool sockets = false;
};

/// Makes the folder, and sets the variables in this process for its children to inherit.
void set_probe_variables(const ProbeChoice& choice);

}  // namespace collsight::cli
