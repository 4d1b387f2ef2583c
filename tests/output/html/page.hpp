// The fixture of tests that open a report. Each also fails on a console message, an exception or a request.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <optional>

#include "output/html/browser.hpp"
#include "output/html/report.hpp"

namespace collsight::test {

class Page : public testing::Test {
 protected:
  using Texts = std::vector<std::string>;

  void SetUp() override {
    const std::string program = find_browser();
    if (program.empty()) {
      ASSERT_EQ(std::getenv("COLLSIGHT_REQUIRE_BROWSER"), nullptr) << "no Chromium or Chrome";
      GTEST_SKIP() << "no Chromium or Chrome; COLLSIGHT_BROWSER can name one";
    }
    browser_.emplace(program);
  }

  void TearDown() override {
    if (!browser_) return;
    browser_->evaluate("0");  // Takes in the events that are on their way.
    EXPECT_THAT(browser_->complaints(), testing::IsEmpty());
  }

  void open(const Report& report) {
    scratch_.write("report.html", html_report(report));
    open_file("report.html");
  }

  void open_file(const std::string& name) { browser_->open(scratch_ / name); }

  /// The value of `expression` for each element `e` that the selector finds.
  nlohmann::json each(const std::string& selector, const std::string& expression) {
    return browser_->evaluate("[...document.querySelectorAll(" + nlohmann::json(selector).dump() +
                              ")].map(e => " + expression + ")");
  }

  Texts texts(const std::string& selector) { return each(selector, "e.textContent"); }
  Texts sections() { return each("section", "e.id"); }

  /// The first such element's text as laid out, with tabs between a table's cells.
  std::string shown(const std::string& selector) { return each(selector, "e.innerText").at(0); }

  /// Tabs on until an element that the selector finds has the focus.
  void tab_to(const std::string& selector) {
    for (int presses = 0; presses < 60; ++presses) {
      browser_->press("Tab");
      if (!texts(selector + ":focus").empty()) return;
    }
    FAIL() << "the Tab key never reached " << selector;
  }

  void unfold() {
    browser_->evaluate(R"(Promise.all([...document.querySelectorAll('details')].map(
        e => new Promise(done => { e.addEventListener('toggle', done); e.open = true; }))))");
  }

  Scratch scratch_;
  std::optional<Browser> browser_;
};

}  // namespace collsight::test
