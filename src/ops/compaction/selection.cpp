#include "ops/compaction/selection.hpp"

#include <algorithm>

#include "ops/tiling/launch.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t widest_load = 16, largest_cpu_record = 64;
constexpr std::size_t few_registers = 32;  // A unit has 65,536, for at most 2,048 items.

// A buffer over the caller's host memory may start anywhere.
bool is_aligned(const Range& range) {
  const void* host = info<void*>(clGetMemObjectInfo, range.buffer, cl_mem_info{CL_MEM_HOST_PTR});
  return reinterpret_cast<std::uintptr_t>(host) % range.element_bytes == 0;
}

Program& selection_program(Call& call, const DeviceFacts& facts, const Selection& selection, const Tiling& plan) {
  const TypeTraits input = traits(selection.type);
  const bool runs = selection.selector == Selector::runs;
  const Tuning& tuning = call.tuning();
  const std::size_t item_flags = plan.vectors * plan.width;
  Defines defines{runs ? Define{"KEY_BITS", 8 * input.bytes} : Define{"FLAG_BYTES", input.bytes},
                  {"KEY_INFINITY", input.infinity},
                  {"RUNS", runs},
                  {"PARTITION", selection.selector == Selector::partition},
                  {"RECORD_BYTES", selection.record_bytes},
                  {"BATCH", std::min(item_flags, tuning.compaction_batch)}};
  const bool only_positions = selection.record_bytes == 0 && selection.selector == Selector::flags;
  if (only_positions && facts.has(Capability::ptx) && tuning.compaction_few_registers != 0) {
    defines.emplace_back("MOST_REGISTERS", few_registers);
  }
  return tiling_program(call, {"ops/compaction/cpu.cl", "ops/compaction/gpu.cl"}, plan, std::move(defines));
}

// A partition must know the total before it writes.
bool looks_back(const Selection& selection, const Tiling& plan, const Tuning& tuning) {
  return !plan.on_cpu() && selection.selector != Selector::partition && (plan.chunks == 1 || tuning.look_back != 0);
}

// Every chunk adds up the totals of the others, so there are few, of several tiles each.
Tiling join_tiles(Tiling plan, const Tuning& tuning) {
  const std::size_t tiles = ceil_div(plan.chunks, tuning.compaction_chunks);
  plan.chunk_length *= tiles;
  plan.chunks = ceil_div(plan.chunks, tiles);
  return plan;
}

// A bit for each position saves a second read of the input. For a byte or two it is too much scratch for the saving.
Range masks_to_keep(Call& call, const Selection& selection, const Tiling& plan) {
  const std::size_t record_bytes = selection.selector == Selector::runs ? 0 : selection.record_bytes;
  if (selection.input.element_bytes + record_bytes < sizeof(cl_uint)) return {};
  const std::size_t mask_bits = plan.on_cpu() ? 32 : plan.vectors * plan.width;
  return call.scratch(plan.chunks * plan.chunk_length / mask_bits, sizeof(cl_uint));
}

}  // namespace

bool moves_records(const Selection& selection, const DeviceFacts& facts) {
  const std::size_t bytes = selection.record_bytes;
  if (bytes <= 1 || selection.selector == Selector::runs) return true;
  if (facts.shape == Shape::cpu) return bytes <= largest_cpu_record;
  return widest_load % bytes == 0 && is_aligned(selection.records) && is_aligned(selection.moved);
}

void build_selection(Call& call, const DeviceFacts& facts, const Selection& selection) {
  for (const std::size_t count : {std::size_t{1}, max_indexed}) {
    selection_program(call, facts, selection, plan_compaction({count, bytes_of(selection.type)}, facts, call.tuning()));
  }
}

std::string record_selection(Call& call, const DeviceFacts& facts, const Selection& selection) {
  const Range& input = selection.input;
  Tiling plan = plan_compaction({selection.count.bound, input.element_bytes, input.offset}, facts, call.tuning());
  const Program& program = selection_program(call, facts, selection, plan);
  const bool one_pass = looks_back(selection, plan, call.tuning());
  if (!one_pass && !plan.on_cpu()) plan = join_tiles(plan, call.tuning());

  ChunkLaunch compact(call, plan, selection.count, input, selection.positions);
  compact.job.output_offset = selection.positions.argument_offset();
  const auto launch = [&](const auto&... outputs) {
    if (one_pass) {
      return compact.look_back(facts, {plan.chunks, plan.group}, program, "compact_tiles", "total_nodes_sum",
                               outputs...);
    }
    Range totals, masks;
    if (plan.chunks > 1 || selection.selector == Selector::partition) {
      totals = call.scratch(plan.chunks, sizeof(cl_uint));
      masks = masks_to_keep(call, selection, plan);
      ChunkLaunch(call, plan, selection.count, input, totals).launch(program, "count_chunks", masks);
    }
    compact.launch(program, "compact_chunks", totals, masks, outputs...);
    return chunks_route(plan, facts);
  };
  const Pointer total = bind(selection.selected_count, compact.job.selected_count_offset);
  return selection.record_bytes == 0 ? launch(total) : launch(total, selection.records, selection.moved);
}

}  // namespace clprim::detail
