// search_sorted.
#include <algorithm>

#include "clprim/records.hpp"
#include "ops/elements.hpp"
#include "ops/keys.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

#include "ops/search/job.h"

constexpr std::size_t most_gpu_item_queries = 512;  // Loops stay within what every driver runs.

struct Plan {
  std::size_t group, batch, levels, group_queries;
};

// Enough groups to fill the device, and no more, since each builds a tree.
Plan plan_search(std::size_t queries, std::size_t key_bytes, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t node_bytes = std::max(key_bytes, sizeof(cl_uint));
  if (facts.shape == Shape::cpu) {
    const std::size_t share = ceil_div(queries, facts.compute_units * tuning.search_core_tasks);
    return {1, tuning.search_cpu_batch, log2_of(tuning.search_tree_kib * kib / node_bytes),
            round_up(share, tuning.search_cpu_queries)};
  }
  const std::size_t group = std::min(tuning.search_group, facts.max_group_size);
  const std::size_t share = ceil_div(queries, facts.compute_units * ceil_div(tuning.search_unit_items, group));
  // The later steps need the cache, which on some GPUs is what local memory leaves.
  const std::size_t tree_room = facts.local_memory_bytes * 5 / 8;
  return {group, tuning.search_batch, log2_of(std::min(tuning.search_tree_kib * kib, tree_room) / node_bytes),
          round_up(std::min(share, group * most_gpu_item_queries), group * tuning.search_batch)};
}

}  // namespace

Event ops::search_sorted(Engine& engine, const View& sorted, const View& queries, const View& positions,
                         const Elements& elements, const Search& search, EventList waits) {
  Call call(engine, "search_sorted", waits);
  call.require_known("type", elements.type, Type::u16);
  const Count count = check_unsegmented(call, elements);
  call.require_at_most("count", count.bound, max_indexed);
  call.require_set("queries", search.queries);
  const std::size_t bytes = bytes_of(elements.type);

  SortedSearchJob job{};
  const Pointer device_count = bind(count.on_device, job.device_count_offset);
  const Pointer device_queries =
      bind(call.optional_input("device_queries", search.device_queries, 1, sizeof(cl_uint)), job.device_queries_offset);
  const Pointer keys = bind(call.input("sorted", sorted, count.bound, bytes), job.sorted_offset);
  const Pointer wanted = bind(call.optional_input("queries", queries, search.queries, bytes), job.queries_offset);
  const Pointer out = bind(call.output("positions", positions, search.queries, sizeof(cl_uint)), job.positions_offset);
  if (search.queries == 0) return call.run_empty();

  const KeyOrder order = key_order(elements.type, Order::smallest);
  job.infinity = order.infinity;
  job.flip = order.flip;
  job.mantissa_bits = u32(traits(elements.type).mantissa_bits());
  job.count = u32(count.bound);
  job.query_count = search.queries;
  job.after_equal = search.after_equal ? 1 : 0;

  return call.run([&](const DeviceFacts& facts) {
    const Plan plan = plan_search(search.queries, bytes, facts, call.tuning());
    const Program& program =
        call.program("ops/search/search.cl",
                     {{"KEY_BITS", 8 * bytes}, {"GROUP", plan.group}, {"BATCH", plan.batch}, {"LEVELS", plan.levels}});
    job.group_queries = plan.group_queries;
    // A level pays while it has fewer nodes than the group has queries.
    job.levels = u32(std::min(plan.levels, log2_of(std::min(plan.group_queries, search.queries))));
    call.launch(program, "search_sorted", Grid::groups({ceil_div(search.queries, plan.group_queries)}, {plan.group}),
                job, device_count, device_queries, keys, wanted, out);
    return facts.shape == Shape::cpu ? "cpu/tree" : "gpu/tree";
  });
}

}  // namespace clprim::detail
