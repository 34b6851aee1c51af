#include "runtime/call.hpp"

#include <algorithm>

#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t scratch_alignment = 256;

// Reasons to plan again.
struct GroupDoesNotFit {
  std::size_t size;
};
struct NeedsIndex64 {};

Runtime& open_runtime(Engine& engine, const char* operation) {
  Runtime* runtime = Access::runtime(engine);
  if (runtime == nullptr) Checks(operation).refuse("the workspace is closed or moved from", CL_INVALID_OPERATION);
  return *runtime;
}

bool group_fits(const Extent& group, const Kernel& kernel, const DeviceFacts& facts) {
  const std::size_t items = group.x * group.y * group.z;
  if (facts.misreports_kernels) return items <= facts.max_group_size;
  // NVIDIA reports this limit for kernels that run more, and counts local memory that they did not ask for.
  constexpr std::size_t nominal_limit = 256;
  if (facts.has(Capability::large_groups)) {
    return items <= (kernel.group_limit < nominal_limit ? kernel.group_limit : facts.max_group_size);
  }
  return items <= kernel.group_limit && group.x <= facts.max_group_extent[0] && group.y <= facts.max_group_extent[1] &&
         group.z <= facts.max_group_extent[2] && kernel.local_memory_bytes <= facts.local_memory_bytes;
}

void require_private_memory(const Kernel& kernel, const DeviceFacts& facts) {
  if (kernel.private_memory_bytes < facts.fatal_private_bytes) return;
  throw BuildError(CL_OUT_OF_RESOURCES, "the driver cannot run a kernel that has " +
                                            std::to_string(kernel.private_memory_bytes) + " bytes of private memory");
}

// Then only the launch can show whether it runs.
bool exceeds_promises(const Grid& grid, const Kernel& kernel, const DeviceFacts& facts) {
  const std::size_t items = grid.fixed_group ? grid.group.x * grid.group.y * grid.group.z : 1;
  return facts.has(Capability::large_groups) &&
         (items > kernel.group_limit || kernel.local_memory_bytes > facts.promised_local_memory_bytes);
}

// Some compilers choose a width for each kernel, unless it can be required.
bool has_planned_subgroups(const Kernel& kernel, const DeviceFacts& facts) {
  return !facts.has(Capability::khr_subgroups) || facts.has(Capability::subgroup_size_attribute) ||
         facts.shape == Shape::cpu || kernel.preferred_multiple == facts.subgroup_width();
}

}  // namespace

Call::Call(Engine& engine, const char* operation, EventList waits)
    : Arguments(operation, open_runtime(engine, operation).context.get(), open_runtime(engine, operation).device),
      runtime_(open_runtime(engine, operation)),
      attempt_(runtime_.facts) {
  if (const cl_int status = named([&] { return runtime_.chain.take_failure(); }); status != CL_SUCCESS) {
    runtime_.scratch.release();
    refuse("the workspace's previous operation failed with " + status_name(status), status);
  }
  add_waits(waits);
}

Event Call::run(const Recorder& record) {
  std::string route = record_with_fallback(record);
  if (runtime_.rehearsal) {
    runtime_.commands.describe(*runtime_.rehearsal);
    return {};
  }
  try {
    runtime_.scratch.reserve(needed_, facts().max_buffer_bytes);
    Submission submission(runtime_.chain, waits());
    runtime_.scratch.clear_if_due(submission);
    runtime_.commands.submit(submission, runtime_.scratch);
    Event event = submission.finish();
    runtime_.last_route = std::move(route);
    return event;
  } catch (const LaunchRefused& refusal) {
    runtime_.scratch.release();
    runtime_.programs.reject(refusal.kernel, refusal.error);
    if (works_in_place() && !refusal.is_first) rethrow_named(refusal.error);  // Only the next call can fall back.
    return run(record);
  } catch (const Error& error) {
    runtime_.scratch.release();  // The commands that would have tidied it may be missing.
    rethrow_named(error);
  }
}

Event Call::run_empty() {
  return run([](const DeviceFacts&) { return "empty"; });
}

Residence Call::run_and_flush(const Recorder& record) {
  Event ready = run(record);
  if (const cl_int status = clFlush(runtime_.chain.queue()); status != CL_SUCCESS) {
    refuse("flushing the queue failed with " + status_name(status), status);
  }
  return {runtime_.context, runtime_.device, std::move(ready)};
}

void Call::run_on(SideQueue& side, const Recorder& record) {
  record_with_fallback(record);
  Submission submission(side.chain(), {});
  try {
    runtime_.commands.submit(submission, runtime_.scratch);
  } catch (const LaunchRefused& refusal) {
    throw refusal.error;
  }
  submission.finish();
}

void Call::prepare(const FunctionRef<void(const DeviceFacts&)>& build) {
  record_with_fallback([&](const DeviceFacts& attempt) {
    build(attempt);
    return std::string();
  });
}

std::string Call::record_with_fallback(const Recorder& record) {
  attempt_ = facts();
  if (attempt_.wants_large_buffer_flag && farthest_byte() > large_buffer_bytes) index64_ = true;
  bool fell_back = false;
  while (true) {
    index64_ = index64_ || attempt_.force_index64 || reach() > index32_limit;
    runtime_.commands.clear();
    allocated_.clear();
    carved_ = needed_ = {};
    try {
      std::string route = record(attempt_);
      if (!index64_ && reach() > index32_limit) continue;
      if (index64_ && route != "empty") route += "+index64";
      if (fell_back) route += "+fallback";
      return route;
    } catch (const NeedsIndex64&) {
      index64_ = true;
    } catch (const GroupDoesNotFit& group) {
      fell_back = true;
      if (!shrink_groups(attempt_, group.size)) {
        refuse("the device runs this kernel only in work-groups that are too small", CL_INVALID_WORK_GROUP_SIZE);
      }
    } catch (const BuildError& error) {
      fell_back = true;
      if (error.disproved) {
        attempt_.capabilities = without(attempt_.capabilities, *error.disproved);
      } else if (!fall_back(attempt_)) {
        runtime_.programs.forget_failures();  // Nothing built, so the fault was not in the fast paths.
        rethrow_named(error);
      }
    } catch (const Error& error) {
      rethrow_named(error);
    }
  }
}

Program& Call::program(std::string_view file, const Defines& defines, Target target) {
  return runtime_.programs.get({file, defines, target, attempt_, index64_});
}

void Call::add_kernel(const Kernel& kernel, const Grid& grid) {
  if (grid.fixed_group && !group_fits(grid.group, kernel, attempt_)) {
    throw GroupDoesNotFit{grid.group.x * grid.group.y * grid.group.z};
  }
  if (grid.fixed_group && !has_planned_subgroups(kernel, attempt_)) {
    throw BuildError(CL_INVALID_KERNEL, "the compiler chose sub-groups of another width");
  }
  require_private_memory(kernel, attempt_);
  LaunchPlan plan = plan_launches(grid, attempt_, kernel.group_limit, launch_budget());
  if (plan.needs_index64 && !index64_) throw NeedsIndex64{};
  runtime_.commands.add_kernel(kernel.handle.get(), std::move(plan.launches), exceeds_promises(grid, kernel, attempt_));
}

double Call::launch_budget() const {
  if (attempt_.identity.vendor() == "cpu") return unlimited_work;
  return 1000 * static_cast<double>(tuning().launch_kilowork) * static_cast<double>(attempt_.compute_units);
}

void Call::require_fit(const Program& program, std::size_t group_size) const {
  for (const auto& [name, kernel] : program.kernels()) {
    if (!group_fits({group_size}, kernel, attempt_)) throw GroupDoesNotFit{group_size};
    require_private_memory(kernel, attempt_);
  }
}

void Call::fill(const Range& range, std::size_t words, cl_uint pattern) {
  runtime_.commands.add_fill(range, words * sizeof pattern, pattern);
}

void Call::copy(const Range& from, const Range& to, std::size_t bytes) { runtime_.commands.add_copy(from, to, bytes); }

Range Call::carve(Pool pool, std::size_t length, std::size_t element_bytes) {
  const auto index = static_cast<std::size_t>(pool);
  const std::size_t bytes = std::max<std::size_t>(1, product("scratch", {length, element_bytes}));
  const std::size_t start = round_up(carved_[index], scratch_alignment * element_bytes);
  if (bytes > facts().max_buffer_bytes || start > facts().max_buffer_bytes - bytes) {
    refuse("scratch of " + std::to_string(bytes) + " more bytes would pass the device's largest buffer (" +
               std::to_string(facts().max_buffer_bytes) + ")",
           CL_MEM_OBJECT_ALLOCATION_FAILURE);
  }
  carved_[index] = start + round_up(bytes, sizeof(cl_uint));
  needed_[index] = std::max(needed_[index], carved_[index]);
  span(length);
  return {nullptr, start / element_bytes, element_bytes, pool};
}

Buffer Call::allocate(const char* name, std::size_t bytes, const void* contents) {
  if (bytes > facts().max_buffer_bytes) {
    refuse(std::string(name) + " needs " + std::to_string(bytes) + " bytes, more than the device's largest buffer (" +
               std::to_string(facts().max_buffer_bytes) + ")",
           CL_INVALID_BUFFER_SIZE);
  }
  if (bytes == 0) return {};
  return allocated_.emplace_back(named([&] { return create_buffer(runtime_.context.get(), bytes, contents); }));
}

Range Call::table(const char* name, const std::string& key, const FunctionRef<std::vector<cl_ulong>()>& make) {
  cl_mem buffer = runtime_.scratch.find_table(key);
  if (buffer == nullptr) {
    const std::vector<cl_ulong> words = make();
    const std::size_t bytes = words.size() * sizeof(cl_ulong);
    buffer = runtime_.scratch.add_table(key, allocate(name, bytes, words.data()), bytes);
  }
  return {buffer, 0, sizeof(cl_ulong)};
}

}  // namespace clprim::detail
