#include "runtime/proofs.hpp"

#include <algorithm>
#include <random>

namespace clprim::detail {
namespace {

using C = Capability;

// As in cl/proofs/proof.clh.
constexpr std::size_t input_words = 4096;
constexpr cl_uint proven = 1;

bool answers_rightly(const Kernel& kernel, cl_context context, cl_device_id device) {
  const std::size_t items = min_gpu_group;
  std::vector<cl_uint> words(input_words), verdicts(items);
  std::generate(words.begin(), words.end(), std::mt19937());
  const Buffer input = create_buffer(context, words.size() * sizeof words[0], words.data());
  const Buffer output = create_buffer(context, items * sizeof verdicts[0], verdicts.data());

  // The workspace's queue may be held up by an event that the caller sets only after this call.
  cl_int status = CL_SUCCESS;
  const Queue queue = Queue::adopt(clCreateCommandQueue(context, device, 0, &status));
  check(status, "creating a queue");
  cl_uint position = 0;
  for (cl_mem buffer : {input.get(), output.get()}) {
    check(clSetKernelArg(kernel.handle.get(), position++, sizeof buffer, &buffer), "setting a kernel argument");
  }
  status = clEnqueueNDRangeKernel(queue.get(), kernel.handle.get(), 1, nullptr, &items, &items, 0, nullptr, nullptr);
  if (status == CL_SUCCESS) {
    status = clEnqueueReadBuffer(queue.get(), output.get(), CL_TRUE, 0, items * sizeof verdicts[0], verdicts.data(), 0,
                                 nullptr, nullptr);
  }
  if (means_cannot_run(status)) return false;
  check(status, "running a proof");
  return std::all_of(verdicts.begin(), verdicts.end(), [](cl_uint verdict) { return verdict == proven; });
}

}  // namespace

const std::vector<Proof>& proofs() {
  static const std::vector<Proof> table{
      {C::khr_subgroups, "subgroup/lanes.clh", "proofs/subgroups.cl"},
      {C::intel_subgroups, "subgroup/lanes.clh", "proofs/subgroups.cl"},
      {C::amd_subgroups, "subgroup/lanes.clh", "proofs/subgroups.cl"},

      {C::integer_dot, "arch/integer_dot.clh", "proofs/integer_dot.cl"},
      {C::amd_dot, "arch/integer_dot.clh", "proofs/integer_dot.cl"},
      {C::amd_mixed_dot, "arch/integer_dot.clh", "proofs/integer_dot.cl"},
      {C::arm_dot, "arch/integer_dot.clh", "proofs/integer_dot.cl"},
      {C::qcom_dot, "arch/integer_dot.clh", "proofs/integer_dot.cl"},
      {C::amd_wmma, "arch/matrix_unit_i8.clh", "proofs/matrix_unit_i8.cl"},
      {C::intel_dpas, "arch/matrix_unit_i8.clh", "proofs/matrix_unit_i8.cl"},
      {C::amd_wmma, "arch/matrix_unit_f16.clh", "proofs/matrix_unit_f16.cl"},
      {C::intel_dpas, "arch/matrix_unit_f16.clh", "proofs/matrix_unit_f16.cl"},
  };
  return table;
}

Features features_to_prove(const Proof& proof, Features features) {
  for (const Proof& other : proofs()) {
    const Capabilities rest = without(features.capabilities, other.capability);
    if (other.file == proof.file && rest[static_cast<std::size_t>(proof.capability)]) features.capabilities = rest;
  }
  features.index64 = false;
  features.target = Target::standard;
  return features;
}

bool run_proof(const Proof& proof, const Features& features, ProgramCache& programs) {
  try {
    const Program& program = programs.get({proof.file, {{"GROUP", min_gpu_group}}, features});
    return answers_rightly(program.kernel("prove"), programs.context(), programs.device());
  } catch (const BuildError&) {
    return false;
  }
}

}  // namespace clprim::detail
