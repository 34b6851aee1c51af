#include "sweep/sweep.hpp"

namespace clprim::detail {
namespace {

// Each state has a 32-byte sector to itself, so that one tile's write does not hold up the reads of its neighbours'.
constexpr std::size_t state_words = 4;
// Windows of 32 states that a look-back reads at once.
constexpr int look_back_windows = 2;

}  // namespace

Count check_count(Call& call, std::size_t count, const View& device_count) {
  call.require_set("count", count);
  return {count, call.optional_input("device_count", device_count, 1, sizeof(cl_uint))};
}

Program& sweep_program(Call& call, const std::string& folder, const SweepPlan& plan, Defines defines) {
  if (plan.group == 1) return call.program(folder + "/cpu.cl", defines);
  defines.insert(defines.end(), {{"GROUP", plan.group}, {"VECTORS", plan.vectors}});
  if (plan.route == SweepRoute::look_back) {
    defines.insert(defines.end(), {{"LOOK_BACK", 1}, {"STATE_WORDS", state_words}, {"WINDOWS", look_back_windows}});
  }
  return call.program(folder + "/gpu.cl", defines);
}

Defines value_defines(Type type, Reduction reduction) {
  const bool wide = bytes_of(type) == 8;
  // Signed sums are taken as unsigned ones, which have the same bits and wrap.
  const bool is_signed = reduction != Reduction::sum && (type == Type::i32 || type == Type::i64);
  const char* name = type == Type::f32 ? "float" : is_signed ? (wide ? "long" : "int") : (wide ? "ulong" : "uint");
  return {{"VALUE", name}, {"IS_FLOAT", type == Type::f32}, {"IS_SIGNED", is_signed}, {"REDUCTION", reduction}};
}

Range look_back_states(Call& call, const SweepPlan& plan) { return call.stamped(plan.chunks * state_words); }

std::string sweep_route(const SweepPlan& plan, const DeviceFacts& facts) {
  const char* name = plan.route == SweepRoute::look_back  ? "/look_back"
                     : plan.route == SweepRoute::two_pass ? "/two_pass"
                                                          : "/one_chunk";
  return (facts.shape == Shape::cpu ? "cpu" : gpu_family(facts)) + name;
}

}  // namespace clprim::detail
