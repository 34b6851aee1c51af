#include "runtime/program_request.hpp"

#include <algorithm>

namespace clprim::detail {
namespace {

void append_define(std::string& options, const Define& define) {
  options.append(" -D").append(define.name).append("=");
  options.append(define.word.empty() ? std::to_string(define.number) : std::string(define.word));
}

}  // namespace

ProgramRequest::ProgramRequest(std::string_view file, const Defines& defines, Target target, const DeviceFacts& facts,
                               bool index64)
    : file_(file),
      defines_(defines),
      features_{facts.capabilities,
                facts.language(),
                facts.subgroup_width(),
                index64,
                target,
                facts.wants_large_buffer_flag && (index64 || facts.max_buffer_bytes > large_buffer_bytes)} {}

std::size_t ProgramRequest::hash() const {
  constexpr std::size_t multiplier = 1000003;
  std::size_t mixed = file_.size();
  for (const Define& define : defines_) {
    mixed = mixed * multiplier + static_cast<std::size_t>(define.number) + define.word.size();
  }
  return mixed;
}

bool ProgramRequest::matches(const ProgramKey& key) const {
  const auto same = [](const Define& define, const ProgramKey::Macro& macro) {
    return define.number == macro.number && (define.name.data() == macro.name.data() || define.name == macro.name) &&
           define.word == macro.word;
  };
  return features_.tied() == key.features.tied() && file_ == key.file &&
         std::equal(defines_.begin(), defines_.end(), key.macros.begin(), key.macros.end(), same);
}

ProgramKey ProgramRequest::key() const {
  ProgramKey key{std::string(file_), {}, features_};
  for (const Define& define : defines_) {
    key.macros.push_back({define.name, define.number, std::string(define.word)});
  }
  return key;
}

std::string ProgramRequest::build_options() const {
  const int language = features_.language;
  std::string options = language == 300   ? " -w -cl-std=CL3.0 -cl-uniform-work-group-size"
                        : language == 200 ? " -w -cl-std=CL2.0 -cl-uniform-work-group-size"
                                          : " -w -cl-std=CL1.2";
  if (features_.large_buffer_flag) options += " -cl-intel-greater-than-4GB-buffer-required";
  for (const CapabilityRow& row : capability_table) {
    if (features_.capabilities[row.index()]) append_define(options, {row.macro, 1});
  }
  if (features_.subgroup_width != 0) append_define(options, {"SUBGROUP", features_.subgroup_width});
  if (features_.index64) append_define(options, {"INDEX_BITS", 64});
  if (features_.target == Target::sm_90a) append_define(options, {"TARGET_SM_90A", 1});
  for (const Define& define : defines_) {
    if (define.name != preamble_name) append_define(options, define);
    if (define.name == "MOST_REGISTERS") options += " -cl-nv-maxrregcount=" + std::to_string(define.number);
  }
  return options;
}

// The blank line ends a last line that has a backslash.
std::string ProgramRequest::preamble() const {
  for (const Define& define : defines_) {
    if (define.name == preamble_name) return "#line 1 \"source\"\n" + std::string(define.word) + "\n\n";
  }
  return {};
}

}  // namespace clprim::detail
