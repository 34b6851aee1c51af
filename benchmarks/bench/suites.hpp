// The rows of suites.txt and of the command line.
#pragma once

#include <string>
#include <vector>

#include "harness/case.hpp"

namespace bench {

struct Suite {
  std::string name;
  bool host = false;       // Times the CPU twin.
  bool transfers = false;  // Times round trips.
  bool peers = false;      // Other libraries run its rows too.
};

// Cases that are timed in turn with each other. Those after the first are variants of it.
struct Row {
  Suite suite;
  std::vector<Case> cases;
};

// From "scan n=2^20 | offset=1".
Row parse_row(const Suite& suite, const std::string& text);
std::string text_of(const Row& row);

std::vector<std::string> suite_names();
std::vector<Row> rows_of(const std::string& suite_name);

// Keeps the rows whose first case has one of the operations, if any are given, and all of the settings.
std::vector<Row> filtered(std::vector<Row> rows, const std::vector<std::string>& operations,
                          const std::vector<std::string>& settings);

}  // namespace bench
