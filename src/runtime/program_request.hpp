// Everything that tells one program from another.
#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "runtime/device_facts.hpp"

namespace clprim::detail {

// A macro for the kernel source. Its name is a literal. Its value is an integer, bool or enum, or a word that outlives
// the call.
struct Define {
  template <class Number, class = std::enable_if_t<std::is_integral_v<Number> || std::is_enum_v<Number>>>
  Define(const char* macro, Number value) : name(macro), number(static_cast<long long>(value)) {}
  Define(const char* macro, std::string_view value) : name(macro), word(value) {}

  std::string_view name;
  long long number = 0;
  std::string_view word;
};
using Defines = std::vector<Define>;

// A Define of this name is no macro. Its word is OpenCL C of the caller's, which goes before the file.
inline constexpr const char* preamble_name = "preamble";

enum class Target {
  standard,
  // NVIDIA's compiler targets sm_90, which lacks wgmma. Such instructions are written as PTX comments that start with
  // "//sm_90a "; the program's PTX is then retargeted, the marks are dropped, and it is built again.
  sm_90a,
};

// The device's part of a request.
struct Features {
  Capabilities capabilities;
  int language;
  std::size_t subgroup_width;
  bool index64;
  Target target;
  bool large_buffer_flag;

  auto tied() const { return std::tie(capabilities, language, subgroup_width, index64, target, large_buffer_flag); }
};

// A request that owns its text.
struct ProgramKey {
  struct Macro {
    std::string_view name;
    long long number;
    std::string word;
  };
  std::string file;
  std::vector<Macro> macros;
  Features features;
};

// Every call looks its programs up, so hash() and matches() neither format nor allocate.
class ProgramRequest {
 public:
  ProgramRequest(std::string_view file, const Defines& defines, Target target, const DeviceFacts& facts, bool index64);
  ProgramRequest(std::string_view file, const Defines& defines, const Features& features)
      : file_(file), defines_(defines), features_(features) {}

  std::size_t hash() const;
  bool matches(const ProgramKey& key) const;

  ProgramKey key() const;
  std::string build_options() const;
  std::string preamble() const;
  std::string_view file() const { return file_; }
  const Features& features() const { return features_; }
  Target target() const { return features_.target; }

 private:
  std::string_view file_;
  const Defines& defines_;
  Features features_;
};

}  // namespace clprim::detail
