// A result: one flat JSON object, which every benchmark program prints on a line of its own.
#pragma once

#include <map>
#include <string>

namespace bench {

struct Record {
  std::map<std::string, std::string> words;
  std::map<std::string, double> numbers;

  // Empty, or zero, for a field that is not there.
  std::string word(const std::string& key) const;
  double number(const std::string& key) const;

  std::string json() const;
};

}  // namespace bench
