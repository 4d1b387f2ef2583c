#include "output/html/browser.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::test {
namespace {

using Message = nlohmann::json;

/// Far beyond any answer's time, even on a busy machine.
constexpr int kPatienceMs = 120'000;

/// Chromium reads commands from the first and answers on the second.
constexpr int kCommandDescriptor = 3;
constexpr int kAnswerDescriptor = 4;

std::vector<std::string> browser_arguments(const std::string& program, const std::filesystem::path& profile) {
  std::vector<std::string> words{program,
                                 "--headless",
                                 "--remote-debugging-pipe",
                                 "--user-data-dir=" + profile.string(),
                                 "--window-size=1280,900",
                                 "--no-first-run",
                                 "--disable-gpu",
                                 "--disable-dev-shm-usage",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--disable-sync",
                                 "--disable-quic",
                                 "--host-resolver-rules=MAP * ~NOTFOUND"};
  // Chromium's sandbox refuses root.
  if (::geteuid() == 0) words.emplace_back("--no-sandbox");
  return words;
}

}  // namespace

std::string find_browser() {
  const Outcome found =
      Scratch().run(R"(source "$SOURCE/scripts/browser.sh"; echo "${COLLSIGHT_BROWSER:-$(find_browser)}")");
  return std::string(trimmed(found.out));
}

Browser::Browser(const std::string& program) {
  start(program);
  try {
    const Message target = command("Target.createTarget", {{"url", "about:blank"}})["targetId"];
    session_ = command("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})["sessionId"];
    for (const std::string domain : {"Page", "Runtime", "Log", "Network"}) command(domain + ".enable");
    command("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
  } catch (const std::exception&) {
    stop();
    throw;
  }
}

Browser::~Browser() { stop(); }

void Browser::start(const std::string& program) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("socketpair: {}", last_system_error());
  }
  pipe_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);

  std::vector<std::string> words = browser_arguments(program, profile_ / "profile");
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, theirs.get(), kCommandDescriptor);
  ::posix_spawn_file_actions_adddup2(&files, theirs.get(), kAnswerDescriptor);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (profile_ / "log").c_str(), O_WRONLY | O_CREAT,
                                     0600);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  errno = ::posix_spawnp(&process_, program.c_str(), &files, nullptr, arguments.data(), environ);
  const std::string cause = errno != 0 ? last_system_error() : "";
  ::posix_spawn_file_actions_destroy(&files);
  if (!cause.empty()) throw Error("{}: cannot start: {}", program, cause);
}

// Chromium closes itself, with its children and its temporary files, when the pipe ends.
void Browser::stop() const {
  ::shutdown(pipe_.get(), SHUT_RDWR);
  for (int waited_ms = 0; waited_ms < kPatienceMs / 10; waited_ms += 10) {
    if (::waitpid(process_, nullptr, WNOHANG) != 0) return;
    ::poll(nullptr, 0, 10);
  }
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

Message Browser::receive() {
  std::array<char, 65536> piece{};
  while (unread_.find('\0') == std::string::npos) {
    pollfd readable{pipe_.get(), POLLIN, 0};
    const ssize_t got =
        ::poll(&readable, 1, kPatienceMs) > 0 ? ::read(pipe_.get(), piece.data(), piece.size()) : 0;
    if (got <= 0) throw Error("the browser stopped answering; it wrote:\n{}", profile_.read("log"));
    unread_.append(piece.data(), static_cast<std::size_t>(got));
  }
  const std::size_t end = unread_.find('\0');
  Message message = Message::parse(unread_.substr(0, end));
  unread_.erase(0, end + 1);
  if (message.contains("method")) notice(message);
  return message;
}

void Browser::notice(const Message& event) {
  const std::string method = event["method"];
  if (method == "Page.loadEventFired") loaded_ = true;
  const bool request = method == "Network.requestWillBeSent" && event["params"]["request"]["url"] != address_;
  if (request || method == "Runtime.exceptionThrown" || method == "Runtime.consoleAPICalled" ||
      method == "Log.entryAdded" || method == "Page.javascriptDialogOpening") {
    complaints_.push_back(event.dump());
  }
}

Message Browser::command(const std::string& method, const Message& parameters) {
  Message request{{"id", ++last_id_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) request["sessionId"] = session_;
  const std::string text = request.dump();
  if (::send(pipe_.get(), text.c_str(), text.size() + 1, MSG_NOSIGNAL) < 0) {
    throw Error("the browser has ended; it wrote:\n{}", profile_.read("log"));
  }
  Message answer = receive();
  while (answer.value("id", 0) != last_id_) answer = receive();
  if (answer.contains("error")) throw Error("{}: {}", method, answer["error"].dump());
  return answer["result"];
}

void Browser::open(const std::filesystem::path& file) {
  address_ = "file://" + std::filesystem::absolute(file).string();
  const std::string has_loaded =
      fmt::format("location.href === {} && document.readyState === 'complete'", Message(address_).dump());
  loaded_ = false;
  const Message result = command("Page.navigate", {{"url", address_}});
  if (result.contains("errorText")) throw Error("{}: {}", address_, result["errorText"].dump());
  // The blank page that a new tab begins with may report its own load late.
  while (!loaded_ || evaluate(has_loaded) != true) receive();
}

Message Browser::evaluate(const std::string& expression) {
  const Message answer = command(
      "Runtime.evaluate", {{"expression", expression}, {"returnByValue", true}, {"awaitPromise", true}});
  if (answer.contains("exceptionDetails")) throw Error("{}: {}", expression, answer["result"].dump());
  return answer["result"].value("value", Message());
}

void Browser::press(const std::string& key) {
  // What the browser itself does for a key goes by these codes, and by the text that the key types.
  const std::map<std::string, int> codes{{"Tab", 9}, {"Enter", 13}, {"ArrowUp", 38}, {"ArrowDown", 40}};
  const int code = codes.contains(key) ? codes.at(key) : 0;
  const std::string text = key == "Enter" ? "\r" : key.size() == 1 ? key : "";
  for (const char* type : {"keyDown", "keyUp"}) {
    command("Input.dispatchKeyEvent",
            {{"type", type}, {"key", key}, {"windowsVirtualKeyCode", code}, {"text", text}});
  }
}

}  // namespace collsight::test
