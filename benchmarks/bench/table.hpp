// Prints results for people, a row at a time.
#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "bench/suites.hpp"
#include "harness/record.hpp"

namespace bench {

class Table {
 public:
  Table(std::ostream& out, const std::vector<Row>& rows);

  void add(const Row& row, const std::vector<Record>& records);
  // Says from which size OpenCL beat the CPU twin, if round trips were timed.
  void finish();

 private:
  // For each way of running, the first case of its latest unbroken run of wins. Empty after a loss.
  struct Wins {
    std::string label;
    std::map<std::string, std::string> since;
  };

  void print_heading(const Suite& suite);
  void note_wins(const Case& settings, const Record& resident, const std::vector<Record>& records);

  std::ostream& out_;
  int case_width_ = 0;
  std::string suite_;
  std::vector<Wins> wins_;
};

}  // namespace bench
