// A worker's part in a search: its ranks time the batches that collsight sends to rank 0.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "worker/backend.hpp"

namespace collsight::search {

/// What a collsight and the workers that it started share.
struct Mailbox {
  std::filesystem::path folder;

  /// Named pipes to and from rank 0.
  [[nodiscard]] std::filesystem::path batches() const { return folder / "batches"; }
  [[nodiscard]] std::filesystem::path readings() const { return folder / "readings"; }
  /// The number of the settings with which the ranks are to start again, if they are.
  [[nodiscard]] std::filesystem::path next_start() const { return folder / "next"; }
};

/// False unless `arguments` are "--search MAILBOX".
bool serve_search(std::span<const std::string> arguments, bench::World& world);

}  // namespace collsight::search
