#include "runtime/program_request.hpp"

#include <algorithm>

namespace clprim::detail {
namespace {

// The macro of each feature after the first, which is the language.
constexpr std::array<const char*, std::tuple_size_v<Features> - 1> feature_macros{
    "NVIDIA_SM", "SUB_GROUPS", "INTEGER_DOT", "X86_AVX2", "X86_AVX512", "X86_VNNI", "INDEX_BITS", "TARGET_SM_90A"};

void append_define(std::string& options, const Define& define) {
  options.append(" -D").append(define.name).append("=");
  options.append(define.word.empty() ? std::to_string(define.number) : std::string(define.word));
}

}  // namespace

ProgramRequest::ProgramRequest(std::string_view file, const Defines& defines, Target target, const DeviceFacts& facts,
                               bool index64)
    : file_(file), defines_(defines), target_(target), features_{facts.language,          facts.nvidia_sm,
                                                                 facts.sub_groups,        facts.integer_dot,
                                                                 facts.x86_avx2,          facts.x86_avx512,
                                                                 facts.x86_vnni,          index64 ? 64 : 0,
                                                                 target == Target::sm_90a} {}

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
    return define.number == macro.number && define.name == macro.name && define.word == macro.word;
  };
  return features_ == key.features && file_ == key.file &&
         std::equal(defines_.begin(), defines_.end(), key.macros.begin(), key.macros.end(), same);
}

ProgramKey ProgramRequest::key() const {
  ProgramKey key{std::string(file_), {}, features_};
  for (const Define& define : defines_) {
    key.macros.push_back({std::string(define.name), define.number, std::string(define.word)});
  }
  return key;
}

std::string ProgramRequest::build_options() const {
  const int language = features_[0];
  std::string options = language == 300   ? " -w -cl-std=CL3.0 -cl-uniform-work-group-size"
                        : language == 200 ? " -w -cl-std=CL2.0 -cl-uniform-work-group-size"
                                          : " -w -cl-std=CL1.2";
  // A feature that is off gets no macro: base.clh makes it 0.
  for (std::size_t i = 0; i < feature_macros.size(); ++i) {
    if (features_[i + 1] != 0) append_define(options, {feature_macros[i], features_[i + 1]});
  }
  for (const Define& define : defines_) append_define(options, define);
  return options;
}

}  // namespace clprim::detail
