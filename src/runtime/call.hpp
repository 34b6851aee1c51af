// One call of an operation: check the arguments, plan, enqueue. This is all of the runtime that an operation sees.
#pragma once

#include <string>
#include <vector>

#include "runtime/access.hpp"
#include "runtime/arguments.hpp"
#include "runtime/element_types.hpp"
#include "runtime/function_ref.hpp"
#include "runtime/runtime.hpp"
#include "runtime/side_queue.hpp"

namespace clprim::detail {

class Call : public Arguments {
 public:
  // Plans for these facts, records the commands through the members below, and names the route as "family/name".
  // It runs again, with lesser facts, if a program does not build, a work-group does not fit or a launch is refused.
  using Recorder = FunctionRef<std::string(const DeviceFacts&)>;

  // Throws if the workspace is closed, its last operation has failed, or a wait is unusable.
  Call(Engine& engine, const char* operation, EventList waits = {});

  // The device before any fallback, for checks and for choosing a stored layout.
  const DeviceFacts& facts() const { return runtime_.facts; }
  const Tuning& tuning() const { return *runtime_.tuning; }

  Event run(const Recorder& record);
  // For work with no output: launches nothing, and honours the waits.
  Event run_empty();
  // For work that makes stored data. Flushes, since other queues may come to wait for it.
  Residence run_and_flush(const Recorder& record);
  // For work that the call itself waits for. It may use no scratch.
  SideQueue side_queue() const { return {runtime_.context.get(), runtime_.device}; }
  void run_on(SideQueue& side, const Recorder& record);
  // Builds the programs that `build` asks for, and enqueues nothing.
  void prepare(const FunctionRef<void(const DeviceFacts&)>& build);

  // For a Recorder. Each command starts after the one before it.
  Program& program(std::string_view file, const Defines& defines = {}, Target target = Target::standard);
  // An argument is a Range, or a scalar of exactly the kernel's type.
  template <class... Values>
  void launch(const Program& program, std::string_view kernel, const Grid& grid, const Values&... arguments) {
    (runtime_.commands.add_argument(arguments), ...);
    add_kernel(program.kernel(kernel), grid);
  }
  // The work that one launch may do, as Grid counts it. A grid is folded to keep within it; a kernel with few,
  // long-lived groups must be given less to do instead.
  double launch_budget() const;
  // Plans again unless every kernel of the program runs in groups of this size, so that all of them fall back alike.
  void require_fit(const Program& program, std::size_t group_size) const;
  void fill(const Range& range, std::size_t words, cl_uint pattern);
  void copy(const Range& from, const Range& to, std::size_t bytes);

  // Scratch for this call, aligned to 256 bytes. See Pool for what each kind holds.
  Range scratch(std::size_t length, std::size_t element_bytes) { return carve(Pool::plain, length, element_bytes); }
  Range zeroed(std::size_t length, std::size_t element_bytes) { return carve(Pool::zeroed, length, element_bytes); }
  Range stamped(std::size_t words) { return carve(Pool::stamped, words, sizeof(cl_uint)); }
  cl_uint next_epoch() { return runtime_.rehearsal ? 0 : runtime_.scratch.next_epoch(); }

  // A new buffer, with a copy of `contents` if given. It lives at least as long as this call's commands.
  Buffer allocate(const char* name, std::size_t bytes, const void* contents = nullptr);
  // Words from the host that `key` stands for. The workspace keeps its latest few, and `make` runs only for a new one.
  Range table(const char* name, const std::string& key, const FunctionRef<std::vector<cl_ulong>()>& make);

  // Scratch that is carved while this lives is free for later commands afterwards.
  class ScratchScope {
   public:
    explicit ScratchScope(Call& call) : call_(call), carved_(call.carved_) {}
    ScratchScope(const ScratchScope&) = delete;
    ScratchScope& operator=(const ScratchScope&) = delete;
    ~ScratchScope() { call_.carved_ = carved_; }

   private:
    Call& call_;
    PoolSizes carved_;
  };

 private:
  std::string record_with_fallback(const Recorder& record);
  void add_kernel(const Kernel& kernel, const Grid& grid);
  Range carve(Pool pool, std::size_t length, std::size_t element_bytes);

  Runtime& runtime_;
  DeviceFacts attempt_;
  bool index64_ = false;
  PoolSizes carved_{}, needed_{};
  std::vector<Buffer> allocated_;
};

// The first part of a route's name: whose primitives the GPU kernels use.
inline std::string gpu_family(const DeviceFacts& facts) { return facts.has(Capability::ptx) ? "nvidia" : "gpu"; }

}  // namespace clprim::detail
