// What the README and the docs refer to exists.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "docs/page.hpp"
#include "support/shell.hpp"

namespace collsight::test {
namespace {

namespace fs = std::filesystem;

TEST(References, LinksLeadToAFileAndAHeadingAndTheReadmeHasEveryPage) {
  std::map<fs::path, Page> pages;
  for (const std::string& name : page_names()) pages[name] = read_page(name);
  std::set<fs::path> in_readme{"README.md"};
  for (const auto& [name, page] : pages) {
    for (const auto& [place, target] : page.links) {
      if (target.find("://") != std::string::npos) continue;
      const std::size_t mark = target.find('#');
      const fs::path file =
          mark == 0 ? name : (name.parent_path() / target.substr(0, mark)).lexically_normal();
      if (name == "README.md") in_readme.insert(file);
      const bool found =
          mark == std::string::npos
              ? exists(source(file))
              : pages.contains(file) && pages.at(file).anchors.contains(target.substr(mark + 1));
      EXPECT_TRUE(found) << place << ": " << target;
    }
  }
  for (const auto& [name, page] : pages) EXPECT_TRUE(in_readme.contains(name)) << name;
}

TEST(References, PathsAreInTheCheckoutOrTheBuild) {
  const std::regex of_source(R"((?:^|[ =])((?:src|tests|scripts|benchmarks|examples|\.ci)/[\w./-]*)(?= |$))");
  const std::regex of_src(R"(^([\w/]+/\w+\.[ch]pp)$)");
  const std::regex of_build(R"(\bbuild/((?:bin|lib|libexec|tests|tools)/[\w.-]+))");
  const Scratch scratch;
  for (const std::string& name : page_names()) {
    for (const auto& [place, code] : read_page(name).code) {
      for (const std::string& path : all_matches(code, of_source))
        EXPECT_TRUE(exists(source(path))) << place << ": " << path;
      for (const std::string& path : all_matches(code, of_src))
        EXPECT_TRUE(exists(source(path)) || exists(source("src/" + path))) << place << ": " << path;
      // The benchmarks need not be part of this build.
      for (const std::string& path : all_matches(code, of_build)) {
        const std::string program = std::filesystem::path(path).filename();
        EXPECT_TRUE(exists(built(path)) ||
                    scratch.run("grep -rqF 'collsight_program(" + program + " tools ' \"$SOURCE/benchmarks\"")
                            .status == 0)
            << place << ": " << path;
      }
    }
  }
}

TEST(References, OptionsAreThoseOfACommand) {
  const std::set<std::string> of_other_programs{"--config-settings", "--exclude", "--mpi",
                                                "--routed",          "--target",  "--user"};
  const std::vector<std::string> known =
      all_matches(Scratch().run("collsight completion bash").out, std::regex(R"((--[\w-]+))"));
  std::size_t seen = 0;
  for (const std::string& name : page_names()) {
    for (const auto& [place, option] : read_page(name).options) {
      EXPECT_TRUE(std::ranges::count(known, option) > 0 || of_other_programs.contains(option))
          << place << ": " << option;
      ++seen;
    }
  }
  EXPECT_GT(seen, 0);
}

}  // namespace
}  // namespace collsight::test
