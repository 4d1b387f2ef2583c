// Headless Chromium, driven over its DevTools pipe: no port, no driver program and no Node.js.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "support/shell.hpp"

namespace collsight::test {

/// What COLLSIGHT_BROWSER names, or else Chromium or Chrome on the PATH. Empty if there is none.
std::string find_browser();

class Browser {
 public:
  explicit Browser(const std::string& program);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  /// Returns once the page has loaded.
  void open(const std::filesystem::path& file);

  /// The value of a JavaScript expression, or of the promise that it gives.
  nlohmann::json evaluate(const std::string& expression);

  /// A key by its DOM name, such as "Tab" or "+".
  void press(const std::string& key);

  /// Any command of the DevTools protocol, sent to the page.
  nlohmann::json command(const std::string& method,
                         const nlohmann::json& parameters = nlohmann::json::object());

  /// Exceptions, console messages, and requests for anything but the page itself.
  [[nodiscard]] const std::vector<std::string>& complaints() const { return complaints_; }

 private:
  void start(const std::string& program);
  void stop() const;
  nlohmann::json receive();
  void notice(const nlohmann::json& event);

  Scratch profile_;
  Descriptor pipe_;
  pid_t process_ = 0;
  std::string unread_;
  int last_id_ = 0;
  std::string session_;
  std::string address_;
  bool loaded_ = false;
  std::vector<std::string> complaints_;
};

}  // namespace collsight::test
