// Made-up inputs of every kind that collsight reads, at any size, and the commands that read each.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace collsight::scale {

struct Kind {
  std::string name;
  int usual = 0;
  std::string unit;  ///< What `usual` counts, and what grows.
  /// Makes the file or folder `in`.
  std::function<void(const std::filesystem::path& in, int count)> write;
  /// Arguments for collsight, beside `in` and the cost table `all_reduce.csv`.
  std::vector<std::string> commands;
};

std::vector<Kind> kinds();

void write_cost_table(const std::filesystem::path& file, int rows);

}  // namespace collsight::scale
