#include <sqlite3.h>

#include <array>
#include <limits>
#include <memory>

#include "base/draft.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "output/export/cells.hpp"

namespace collsight {
namespace {

/// `PRAGMA user_version`. It rises only if a table or a column changes its meaning.
constexpr int kDatabaseVersion = 1;

struct SqlBinder {
  sqlite3_stmt* statement;
  int place;

  int operator()(std::nullptr_t /*unknown*/) const { return sqlite3_bind_null(statement, place); }
  int operator()(double value) const { return sqlite3_bind_double(statement, place, value); }
  int operator()(std::integral auto value) const {
    if (static_cast<double>(value) >= static_cast<double>(std::numeric_limits<std::int64_t>::max()))
      return (*this)(static_cast<double>(value));
    return sqlite3_bind_int64(statement, place, static_cast<std::int64_t>(value));
  }
  /// Python's module, for one, cannot read a row whose text is not UTF-8.
  int operator()(std::string_view raw) const {
    const std::string text = printable(raw);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own macro.
    return sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
};

class Database {
 public:
  Database(const std::string& file, std::string shown) : shown_(std::move(shown)) {
    sqlite3* opened = nullptr;
    // A name that begins with "file:" would be read as an address.
    const int status = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    require(status);
  }

  void run(const std::string& sql) {
    require(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  void add(const ExportTable& table) {
    const std::vector columns =
        transformed(split(table.schema, ','), [](auto each) { return std::string(trimmed(each)); });
    run(fmt::format("CREATE TABLE {} (\n  {}\n)", table.kind, joined(columns, ",\n  ")));

    const std::string sql = fmt::format("INSERT INTO {} VALUES ({})", table.kind,
                                        joined(std::vector<std::string>(columns.size(), "?"), ","));
    sqlite3_stmt* prepared = nullptr;
    require(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> insert(prepared, sqlite3_finalize);
    table.for_each_row([&](ExportTable::Row row) {
      int place = 0;
      for (const ExportTable::Cell& cell : row) require(std::visit(SqlBinder{prepared, ++place}, cell));
      require(sqlite3_step(prepared));
      require(sqlite3_reset(prepared));
    });
  }

 private:
  void require(int status) const {
    if (status != SQLITE_OK && status != SQLITE_DONE)
      throw Error("{}: cannot write: {}", shown_, sqlite3_errmsg(handle_.get()));
  }

  std::string shown_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

ExportTable setup_table(std::span<const ExportTable> tables) {
  const auto rows = [tables](const cells::RowVisit& visit) {
    for (const ExportTable& table : tables) {
      for (const auto& [name, value] : table.setup)
        visit(std::array<cells::Cell, 3>{table.kind, name, value});
    }
  };
  return {"setup", {}, "kind TEXT, name TEXT, value TEXT", rows};
}

}  // namespace

void write_sqlite(std::span<const ExportTable> tables, const std::filesystem::path& path) {
  Draft draft(path);
  if (draft.temporary().empty())
    throw Error("{}: a database needs a plain file; give --output one", path.string());
  {
    Database database(draft.temporary(), path.string());
    // A draft that fails is thrown away, so it needs no journal.
    database.run(
        fmt::format("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = {}; BEGIN",
                    kDatabaseVersion));
    database.add(setup_table(tables));
    for (const ExportTable& table : tables) database.add(table);
    database.run("COMMIT");
  }
  draft.publish();
}

}  // namespace collsight
