#include "workflows/trials/layouts.hpp"

#include "base/error.hpp"
#include "base/lookup.hpp"
#include "base/text.hpp"
#include "launch/child.hpp"

namespace collsight::trials {
namespace {

/// Prints the frameworks whose packages are there. Importing them would take many seconds.
constexpr const char* kListFrameworks = R"(
from importlib.util import find_spec
needs = {"pytorch": ["torch"], "transformers": ["torch", "transformers", "accelerate"], "jax": ["jax"]}
print(*(name for name in needs if all(map(find_spec, needs[name]))))
)";

}  // namespace

const JobLayout& layout_named(std::string_view name) {
  if (const auto* layout =
          first_where(kJobLayouts, [name](const JobLayout& each) { return each.name == name; }))
    return *layout;
  throw Error("unknown layout \"{}\"", printable(name));
}

std::vector<std::string> runnable_layouts(const std::vector<std::string>& wanted) {
  const std::optional<std::filesystem::path> python = launch::find_program("python3");
  const std::string listed =
      python ? launch::output_of({*python, {"-c", kListFrameworks}}, std::chrono::minutes{1}).value_or("")
             : "";
  const std::vector<std::string_view> frameworks = split(trimmed(listed), ' ');
  const auto can_run = [&](const JobLayout& layout) {
    return std::ranges::find(frameworks, layout.framework) != frameworks.end();
  };
  for (const std::string& name : wanted.empty() ? std::vector<std::string>{"data"} : wanted) {
    if (const JobLayout& layout = layout_named(name); !can_run(layout)) {
      throw Error("trials in real jobs need a python3 on PATH that has {}{}", layout.framework,
                  layout.framework == "transformers" ? ", accelerate and pytorch" : "");
    }
  }
  std::vector<std::string> names;
  for (const JobLayout& layout : kJobLayouts) {
    if (wanted.empty() ? can_run(layout) : std::ranges::find(wanted, layout.name) != wanted.end())
      names.emplace_back(layout.name);
  }
  return names;
}

}  // namespace collsight::trials
