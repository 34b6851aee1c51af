#include "bench/suites.hpp"

#include <algorithm>
#include <functional>

#include "bench/embedded.hpp"

namespace bench {
namespace {

bool contains(const std::vector<std::string>& words, const std::string& word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::vector<Row> all_rows() {
  std::vector<Row> rows;
  Suite suite;
  for (const std::string& line : split(suites_text, '\n')) {
    if (line.front() == '[') {
      const std::vector<std::string> words = split(line, ' ');
      suite = {line.substr(1, line.find(']') - 1), contains(words, "host"), contains(words, "transfers"),
               contains(words, "peers")};
    } else if (line.front() != '#') {
      rows.push_back(parse_row(suite, line));
    }
  }
  return rows;
}

template <class Predicate>
void keep_if(std::vector<Row>& rows, Predicate wanted) {
  rows.erase(std::remove_if(rows.begin(), rows.end(), std::not_fn(wanted)), rows.end());
}

}  // namespace

Row parse_row(const Suite& suite, const std::string& text) {
  const std::vector<std::string> parts = split(text, '|');
  Row row{suite, {Case(parts.empty() ? "" : parts.front())}};
  for (std::size_t i = 1; i < parts.size(); ++i) row.cases.push_back(row.cases.front().with(parts[i]));
  return row;
}

std::string text_of(const Row& row) {
  std::string text = row.cases.front().text();
  for (std::size_t i = 1; i < row.cases.size(); ++i) text += " | " + row.cases[i].changes_from(row.cases.front());
  return text;
}

std::vector<std::string> suite_names() {
  std::vector<std::string> names;
  for (const Row& row : all_rows()) {
    if (!contains(names, row.suite.name)) names.push_back(row.suite.name);
  }
  return names;
}

std::vector<Row> rows_of(const std::string& suite_name) {
  std::vector<Row> rows = all_rows();
  keep_if(rows, [&](const Row& row) { return row.suite.name == suite_name; });
  return rows;
}

std::vector<Row> filtered(std::vector<Row> rows, const std::vector<std::string>& operations,
                          const std::vector<std::string>& settings) {
  if (!operations.empty())
    keep_if(rows, [&](const Row& row) { return contains(operations, row.cases[0].operation()); });
  for (const std::string& setting : settings) {
    keep_if(rows, [&](const Row& row) { return row.cases[0].with(setting).changes_from(row.cases[0]).empty(); });
  }
  return rows;
}

}  // namespace bench
