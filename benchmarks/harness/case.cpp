#include "harness/case.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

constexpr double largest_number = 0x1p40;

bool is_number(const std::string& value) {
  return !value.empty() && std::all_of(value.begin(), value.end(), [](unsigned char c) { return std::isdigit(c); });
}

// Splits at the operator that binds least. NaN if the text is no expression.
double evaluate(const std::string& text) {
  for (const char* operators : {"+-", "*", "^"}) {
    const std::size_t at = text.find_last_of(operators);
    if (at == std::string::npos) continue;
    const double left = evaluate(text.substr(0, at));
    const double right = evaluate(text.substr(at + 1));
    if (std::isnan(left + right)) return NAN;
    if (text[at] == '^') return std::pow(left, right);
    return text[at] == '*' ? left * right : text[at] == '+' ? left + right : left - right;
  }
  return is_number(text) && text.size() < 20 ? std::stod(text) : NAN;
}

// Writes out a number such as 2^24+1 or 10*2^28. A word stays as it is.
std::string written_out(const std::string& value) {
  if (!value.empty() && std::isalpha(static_cast<unsigned char>(value.front())) != 0) return value;
  const double number = evaluate(value);
  if (!(number >= 0 && number <= largest_number)) {
    throw std::invalid_argument("\"" + value + "\" is not a number from 0 to 2^40, such as 1000 or 2^24+1");
  }
  return std::to_string(static_cast<std::size_t>(number));
}

std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
  return text;
}

}  // namespace

std::vector<std::string> split(const std::string& text, char separator) {
  constexpr const char* blanks = " \t\r\n";
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) {
    const std::size_t first = piece.find_first_not_of(blanks);
    if (first != std::string::npos) pieces.push_back(piece.substr(first, piece.find_last_not_of(blanks) + 1 - first));
  }
  return pieces;
}

Case::Case(const std::string& text) {
  const std::vector<std::string> words = split(text, ' ');
  if (words.empty()) throw std::invalid_argument("a case is empty; it should read like \"scan n=2^20\"");
  operation_ = words.front();
  apply(text.substr(text.find(operation_) + operation_.size()));
}

Case Case::with(const std::string& settings) const {
  Case copy = *this;
  copy.apply(settings);
  return copy;
}

void Case::apply(const std::string& settings) {
  for (const std::string& setting : split(settings, ' ')) {
    const std::vector<std::string> sides = split(setting, '=');
    if (sides.size() != 2) refuse("\"" + setting + "\" should read key=value");
    const auto old = std::find_if(settings_.begin(), settings_.end(), [&](auto& s) { return s.first == sides[0]; });
    if (old == settings_.end()) {
      settings_.emplace_back(sides[0], written_out(sides[1]));
    } else {
      old->second = written_out(sides[1]);
    }
  }
}

std::string Case::text() const {
  std::string text = operation_;
  for (const auto& [key, value] : settings_) text.append(" ").append(key).append("=").append(value);
  return text;
}

const std::string* Case::find(const std::string& key) const {
  for (const auto& setting : settings_) {
    if (setting.first == key) return &setting.second;
  }
  return nullptr;
}

std::string Case::changes_from(const Case& other) const {
  std::string text;
  for (const auto& [key, value] : settings_) {
    const std::string* old = other.find(key);
    if (old == nullptr || *old != value) text.append(text.empty() ? "" : " ").append(key).append("=").append(value);
  }
  return text;
}

std::size_t Case::size(const std::string& key) const {
  const std::size_t value = number(key, 0);
  if (value == 0) refuse("it needs " + key + "=1 or more");
  return value;
}

std::size_t Case::number(const std::string& key, std::size_t fallback) const {
  const std::string* value = find(key);
  if (value == nullptr) return fallback;
  if (!is_number(*value)) refuse(key + " should be a number");
  return std::stoull(*value);
}

std::size_t Case::choice(const std::string& key, const std::vector<std::string>& choices) const {
  const std::string* value = find(key);
  if (value == nullptr) return 0;
  const auto found = std::find(choices.begin(), choices.end(), *value);
  if (found == choices.end()) refuse(key + " should be one of " + joined(choices));
  return found - choices.begin();
}

void Case::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& setting : settings_) {
    if (std::count(keys.begin(), keys.end(), setting.first) == 0) {
      refuse("there is no setting " + setting.first + "; the settings are " + joined(keys));
    }
  }
}

void Case::refuse(const std::string& reason) const { throw std::invalid_argument("\"" + text() + "\": " + reason); }

}  // namespace bench
