// A workspace's life, and what it offers beside the operations. Each operation's folder defines its own members.
#include <cstdlib>

#include "clprim/detail/engine.hpp"
#include "compaction/compaction.hpp"
#include "gather/gather.hpp"
#include "knn/merge.hpp"
#include "reduce/reduce.hpp"
#include "runtime/call.hpp"
#include "scan/scan.hpp"
#include "top_k/top_k.hpp"

namespace clprim::detail {
namespace {

std::unique_ptr<Runtime> open(cl_command_queue queue) {
  const Checks checks("Workspace");
  if (queue == nullptr) checks.refuse("the queue is null", CL_INVALID_COMMAND_QUEUE);
  const char* choices = std::getenv("CLPRIM_KERNELS");
  return checks.named([&] { return std::make_unique<Runtime>(queue, choices != nullptr ? choices : ""); });
}

}  // namespace

Engine::Engine(cl_command_queue queue) : runtime_(open(queue)) {}
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

void Engine::prepare(Operation operation) { prepare(operation, operation == Operation::top_k ? Type::f32 : Type::u32); }

void Engine::prepare(Operation operation, Type type) {
  Call call(runtime_.get(), "prepare");
  call.require_known("operation", operation, Operation::merge_knn);
  switch (operation) {
    case Operation::scan:
      return prepare_scan(call, type);
    case Operation::reduce:
      return prepare_reduce(call, type);
    case Operation::compact_indices:
      return prepare_compaction(call, type);
    case Operation::gather:
      return prepare_gather(call);
    case Operation::top_k:
      return prepare_top_k(call, type);
    case Operation::merge_knn:
      return knn::prepare_merge(call);
  }
}

std::string Engine::last_route() const { return runtime_ ? runtime_->last_route : std::string(); }

std::size_t Engine::scratch_bytes() const noexcept { return runtime_ ? runtime_->scratch.bytes() : 0; }

void Engine::release_scratch() noexcept {
  if (runtime_) runtime_->scratch.release();
}

void Engine::close() {
  const std::unique_ptr<Runtime> runtime = std::move(runtime_);
  if (!runtime) return;
  const Checks checks("close");
  if (const cl_int status = checks.named([&] { return runtime->chain.wait(); }); status != CL_SUCCESS) {
    checks.refuse("the workspace's last operation failed with " + status_name(status), status);
  }
}

}  // namespace clprim::detail
