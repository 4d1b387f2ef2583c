#include "output/text/doctor.hpp"
#include "output/json/commands.hpp"

namespace collsight {

std::string doctor_json(const check::Inventory& inventory) {
  const std::optional<launch::Placement>& placement = inventory.placement;
  Json document = json_document("doctor");
  document["backend"] = placement ? Json(name(placement->backend)) : Json(nullptr);
  document["ranks"] = placement ? Json(placement->ranks) : Json(nullptr);
  document["obstacle"] = or_null(obstacle_text(inventory));
  document["hardware"] = inventory.machine.hardware;
  document["gpus"] = Json::array();
  for (const launch::Gpu& gpu : inventory.machine.gpus) {
    document["gpus"].push_back(
        {{"name", gpu.name}, {"uuid", gpu.uuid}, {"pci", gpu.pci}, {"memory_bytes", gpu.memory}});
  }
  for (const check::Component& part : inventory.parts) {
    const ComponentWords words = words_of(part);
    document["parts"].push_back({{"name", words.name},
                                 {"found", part.found},
                                 {"path", or_null(part.path)},
                                 {"version", or_null(part.version)},
                                 {"problem", or_null(words.problem)},
                                 {"enables", words.enables}});
  }
  return json_line(document);
}

}  // namespace collsight
