// Checks on plain values. Each refusal names the operation, the argument and both numbers.
#pragma once

#include <initializer_list>
#include <string>

#include "clprim/error.hpp"
#include "clprim/types.hpp"

namespace clprim::detail {

class Checks {
 public:
  explicit Checks(const char* operation) : operation_(operation) {}

  [[noreturn]] void refuse(const std::string& reason, cl_int status = CL_INVALID_VALUE) const;

  void require_set(const char* name, std::size_t value) const;
  // `limit_name` says where a limit that is not a constant comes from, such as "columns".
  void require_at_most(const char* name, std::size_t value, std::size_t limit,
                       const char* limit_name = "the limit") const;
  void require_at_least(const char* name, std::size_t value, std::size_t least,
                        const char* least_name = "the minimum") const;
  void require_type(Type type, std::initializer_list<Type> supported) const;

  // For a value cast from an integer. `last` is the enum's last value.
  template <class Enum>
  void require_known(const char* name, Enum value, Enum last) const {
    if (static_cast<unsigned>(value) > static_cast<unsigned>(last)) {
      refuse(std::string(name) + " has the unknown value " + std::to_string(static_cast<int>(value)));
    }
  }

  // The number of elements in argument `name`. Refuses one that overflows.
  std::size_t product(const char* name, std::initializer_list<std::size_t> factors) const;
  // From the first element of the first row to the last of the last, gaps included.
  std::size_t strided_length(const char* name, std::size_t rows, std::size_t columns, std::size_t stride) const;

  // Throws the error again, with the operation's name in front unless it is there already.
  [[noreturn]] void rethrow_named(const Error& error) const;
  // Gives the result of a call into the driver, and names the operation if it throws.
  template <class Function>
  auto named(Function function) const {
    try {
      return function();
    } catch (const Error& error) {
      rethrow_named(error);
    }
  }

 private:
  const char* operation_;
};

}  // namespace clprim::detail
