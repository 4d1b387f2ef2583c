// What is installed here, and what each missing part disables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/placement.hpp"

namespace collsight::check {

struct Component {
  std::string name;
  bool found = false;
  std::string path;  ///< Empty if unknown, as are `version` and `problem`.
  std::string version;
  std::string problem;
  std::string enables;  ///< What does not work without it.
};

struct Inventory {
  launch::Machine machine;
  std::vector<Component> parts;
  std::optional<launch::Placement> placement;  ///< What `check` would run, or else
  std::string obstacle;                        ///< why it would not.
};

Inventory take_inventory(const std::string& chosen_nccl);

}  // namespace collsight::check
