#include "output/text/doctor.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "output/text/check.hpp"

namespace collsight {
namespace {

std::string inventory_row(std::string_view mark, std::string_view name, std::string_view text) {
  return std::string(trimmed(fmt::format(".{:<9}{:<25}{}", mark, name, printable(text))).substr(1)) + '\n';
}

std::string gpu_rows(const launch::Machine& machine) {
  std::string rows;
  for (std::size_t number = 0; number < machine.gpus.size(); ++number) {
    const launch::Gpu& gpu = machine.gpus[number];
    rows += inventory_row("found", fmt::format("GPU {}", number),
                          fmt::format("{}, {}, {}, {}", gpu.name, show_bytes(gpu.memory), gpu.pci, gpu.uuid));
  }
  if (!rows.empty()) return rows;
  rows = machine.hardware.empty() ? inventory_row("missing", "GPUs", "no NVIDIA hardware")
                                  : inventory_row("unusable", "GPUs", joined(machine.hardware, ", "));
  return rows + inventory_row("", "", "disables NCCL ranks; recordings and reports still read here");
}

std::string part_rows(const check::Component& part) {
  if (part.found) return inventory_row("found", part.name, trimmed(part.version + "  " + part.path));
  const std::string disables = "disables " + part.enables;
  if (part.problem.empty()) return inventory_row("missing", part.name, disables);
  return inventory_row("missing", part.name, part.problem) + inventory_row("", "", disables);
}

}  // namespace

std::string doctor_text(const check::Inventory& inventory) {
  std::string text =
      inventory.placement
          ? fmt::format("`collsight check` would run {}.\n\n", placement_text(*inventory.placement))
          : fmt::format("`collsight check` cannot run: {}.\n\n", printable(inventory.obstacle));
  text += gpu_rows(inventory.machine);
  for (const check::Component& part : inventory.parts) text += part_rows(part);
  return text;
}

}  // namespace collsight
