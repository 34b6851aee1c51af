#include "runtime/checks.hpp"

#include <algorithm>

#include "runtime/element_types.hpp"

namespace clprim::detail {

using std::to_string;

void Checks::refuse(const std::string& reason, cl_int status) const {
  throw Error(status, std::string(operation_) + ": " + reason);
}

void Checks::rethrow_named(const Error& error) const {
  if (std::string(error.what()).rfind(std::string(operation_) + ": ", 0) == 0) throw Error(error);
  refuse(error.what(), error.status());
}

void Checks::require_set(const char* name, std::size_t value) const {
  if (value == unset) refuse(std::string(name) + " is required, but is unset (" + to_string(value) + ", or -1)");
}

void Checks::require_at_most(const char* name, std::size_t value, std::size_t limit, const char* limit_name) const {
  if (value <= limit) return;
  refuse(std::string(name) + " is " + to_string(value) + ", more than " + limit_name + " (" + to_string(limit) + ")");
}

void Checks::require_at_least(const char* name, std::size_t value, std::size_t least, const char* least_name) const {
  if (value >= least) return;
  refuse(std::string(name) + " is " + to_string(value) + ", less than " + least_name + " (" + to_string(least) + ")");
}

void Checks::require_type(Type type, std::initializer_list<Type> supported) const {
  if (std::find(supported.begin(), supported.end(), type) != supported.end()) return;
  std::string names;
  for (const Type each : supported) names.append(names.empty() ? "" : ", ").append(traits(each).name);
  refuse(std::string("type is ") + traits(type).name + ", but must be one of " + names);
}

std::size_t Checks::product(const char* name, std::initializer_list<std::size_t> factors) const {
  if (std::find(factors.begin(), factors.end(), 0) != factors.end()) return 0;
  std::size_t result = 1;
  for (const std::size_t factor : factors) {
    if (result > SIZE_MAX / factor) {
      refuse("the size of " + std::string(name) + " overflows: " + to_string(result) + " x " + to_string(factor));
    }
    result *= factor;
  }
  return result;
}

std::size_t Checks::strided_length(const char* name, std::size_t rows, std::size_t columns, std::size_t stride) const {
  if (rows == 0 || columns == 0) return 0;
  const std::size_t last_row = product(name, {rows - 1, stride});
  if (last_row > SIZE_MAX - columns) {
    refuse("the size of " + std::string(name) + " overflows: " + to_string(last_row) + " + " + to_string(columns));
  }
  return last_row + columns;
}

}  // namespace clprim::detail
