#include "harness/record.hpp"

#include <cmath>
#include <iomanip>
#include <sstream>

namespace bench {

std::string Record::word(const std::string& key) const {
  const auto found = words.find(key);
  return found == words.end() ? std::string() : found->second;
}

double Record::number(const std::string& key) const {
  const auto found = numbers.find(key);
  return found == numbers.end() ? 0 : found->second;
}

std::string Record::json() const {
  std::ostringstream out;
  const char* separator = "{";
  for (auto [key, text] : words) {
    for (char& c : text) c = static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    out << separator << std::quoted(key) << ": " << std::quoted(text);
    separator = ", ";
  }
  for (const auto& [key, value] : numbers) {
    if (!std::isfinite(value)) continue;
    out << separator << std::quoted(key) << ": " << std::setprecision(value == std::floor(value) ? 17 : 5) << value;
    separator = ", ";
  }
  out << '}';
  return out.str();
}

}  // namespace bench
