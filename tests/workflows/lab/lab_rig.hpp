// Runs `collsight lab` on the made-up machine, and reads what it wrote.
#pragma once

#include <map>

#include "base/text.hpp"
#include "workflows/check/rig.hpp"

namespace collsight::test {

using testing::Each;
using testing::ElementsAre;

class LabRig : public Rig {
 protected:
  using Texts = std::vector<std::string>;

  /// `lab` runs study.toml as the run `r`, whose folder is `out`. `strays` lists the processes left of it.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    return run(R"sh(
      export LAB_TEST=$PWD
      ln -sfn logs/study/r out
      lab() { collsight lab study.toml --run-id r "$@"; }
      strays() { env -u LAB_TEST grep -lasz "^LAB_TEST=$PWD$" /proc/[0-9]*/environ | cut -d / -f 3; } 2>/dev/null
      export -n LAB_TEST
      collsight() { LAB_TEST=$PWD command collsight "$@"; }
      )sh" + script);
  }

  [[nodiscard]] Outcome lab(const std::string& study, const std::string& options = {}) const {
    scratch.write("study.toml", study);
    return shell("lab " + options + "; status=$?; strays >strays; exit $status");
  }

  [[nodiscard]] std::string file(const std::string& name) const { return scratch.read("out/" + name); }
  [[nodiscard]] std::string header(const std::string& name) const {
    return std::string(split(file(name), '\n').front());
  }

  [[nodiscard]] Texts column(const std::string& name, const std::string& heading) const {
    const std::string text = file(name);
    std::vector<Texts> rows{{""}};
    for (bool quoted = false; const char letter : trimmed(text)) {
      if (letter == '"') {
        quoted = !quoted;
      } else if (letter == '\n') {
        rows.push_back({""});
      } else if (letter == ',' && !quoted) {
        rows.back().emplace_back();
      } else {
        rows.back().back() += letter;
      }
    }
    const auto at = static_cast<std::size_t>(std::ranges::find(rows[0], heading) - rows[0].begin());
    Texts cells;
    for (const Texts& row : std::span(rows).subspan(1)) cells.push_back(row.at(at));
    return cells;
  }

  [[nodiscard]] std::string manifest(const std::string& key) const {
    const std::string text = file("manifest.txt");
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with(key + "=")) return std::string(line.substr(key.size() + 1));
    }
    return "absent";
  }
};

}  // namespace collsight::test
