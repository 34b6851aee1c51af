// One problem to time, written as "top_k rows=16 columns=2^18+1 k=400".
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace bench {

// Every member throws std::invalid_argument, with the case and the setting in the message, for what it cannot accept.
class Case {
 public:
  explicit Case(const std::string& text);

  // A copy with these settings added or replaced.
  Case with(const std::string& settings) const;

  const std::string& operation() const { return operation_; }
  // With numbers written out. Results of different programs are joined on it.
  std::string text() const;
  // The settings that `other` lacks or has another value for.
  std::string changes_from(const Case& other) const;

  // A required number, at least 1.
  std::size_t size(const std::string& key) const;
  std::size_t number(const std::string& key, std::size_t fallback) const;
  // The position of the setting among `choices`, of which the first is the default.
  std::size_t choice(const std::string& key, const std::vector<std::string>& choices) const;
  void allow_only(const std::vector<std::string>& keys) const;

  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  const std::string* find(const std::string& key) const;
  void apply(const std::string& settings);

  std::string operation_;
  std::vector<std::pair<std::string, std::string>> settings_;
};

// The nonempty pieces of `text`, without the blanks around them.
std::vector<std::string> split(const std::string& text, char separator);

}  // namespace bench
