// histogram: groups add their samples to sums in scratch, which then become the counts.
#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "ops/elements.hpp"
#include "ops/histogram/bins.hpp"
#include "ops/tiling/plan.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

constexpr std::size_t most_bins = std::size_t{1} << 31;
constexpr std::size_t byte_values = 256, banks = 32, line_words = 16, word = sizeof(cl_uint);
constexpr std::size_t cpu_copies = 4;

Bins check_bins(const Checks& checks, Bins bins) {
  checks.require_set("bins.count", bins.count);
  checks.require_at_least("bins.count", bins.count, 1);
  checks.require_at_most("bins.count", bins.count, most_bins);
  if (bins.lower == 0 && bins.upper == 0) bins.upper = static_cast<double>(bins.count);
  const auto refuse = [&](const char* rule) {
    std::ostringstream text;
    text << "bins.lower is " << bins.lower << " and bins.upper is " << bins.upper << ", but " << rule;
    checks.refuse(text.str());
  };
  if (!std::isfinite(2 * (std::abs(bins.lower) + std::abs(bins.upper)) * static_cast<double>(bins.count))) {
    refuse("both must be finite, and far enough below the largest double to be multiplied by bins.count");
  }
  if (bins.lower >= bins.upper) refuse("lower must be below upper");
  return bins;
}

struct HistogramShape {
  std::size_t samples, sample_bytes, bins;
};

struct Plan {
  const char* route = "rows";
  std::size_t group = 1, groups = 1;
  std::size_t counters = 0;                // Words of local memory. 1: they are not used.
  std::size_t slices = 1, slice_bins = 0;  // See HistogramJob.
  std::size_t copies = 1, rows = 1;
};

// A task's rows must be worth their adding up.
Plan plan_cpu(const HistogramShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  Plan plan;
  plan.copies = shape.sample_bytes > 1 && shape.bins <= tuning.histogram_cpu_few_bins ? cpu_copies : 1;
  const std::size_t least_samples = std::max(tuning.cpu_chunk, shape.bins * plan.copies);
  plan.groups = std::clamp<std::size_t>(shape.samples / least_samples, 1, facts.compute_units);
  plan.rows = plan.groups * plan.copies;
  return plan;
}

Plan plan_gpu(const HistogramShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const auto counters = [&](std::size_t kib_wanted) {
    return std::min(kib_wanted * kib, local_room(facts.local_memory_bytes)) / word;
  };
  const std::size_t slots = shape.sample_bytes == 1 ? byte_values : shape.bins;
  Plan plan;
  plan.group = std::min(tuning.histogram_group, facts.max_group_size);
  plan.counters = counters(tuning.histogram_local_kib);
  // Clearing and adding a counter costs more than a sample does in global memory.
  const bool worth_counters = slots <= std::max(byte_values, shape.samples / tuning.histogram_samples_per_bin);
  const std::size_t most_counters = std::max(plan.counters, counters(tuning.histogram_sliced_kib));
  if (worth_counters && ceil_div(slots, most_counters) <= tuning.histogram_slices) {
    if (slots > plan.counters) plan.counters = most_counters;
    plan.slices = ceil_div(slots, plan.counters);
    plan.slice_bins = ceil_div(slots, plan.slices);
    plan.copies = std::min(banks, floor_pow2(plan.counters / plan.slice_bins));
  } else {
    plan.counters = 1;
  }
  plan.route = plan.slice_bins == 0 ? "global" : plan.slices == 1 ? "local" : "sliced";

  const std::size_t step = plan.group * tuning.histogram_loads * 16 / shape.sample_bytes;
  const std::size_t resident = facts.compute_units * ceil_div(tuning.histogram_unit_items, plan.group);
  const std::size_t most_item_samples = facts.max_loop_turns != 0 ? facts.max_loop_turns / 64 : 16 * kib;
  plan.groups = std::min(ceil_div(shape.samples, std::max(step, plan.slice_bins)), resident / plan.slices);
  plan.groups = std::max(plan.groups, ceil_div(shape.samples, plan.group * most_item_samples));
  return plan;
}

Program& histogram_program(Call& call, const Plan& plan, Type type, const Binning& binning) {
  Defines defines{{"KEY_BITS", 8 * bytes_of(type)},
                  {"KEY_INFINITY", traits(type).infinity},
                  {"EDGES", binning.needs_edges},
                  {"FRACTION", bytes_of(type) == 1 || binning.map.fraction != 0}};
  if (plan.group == 1) return call.program("ops/histogram/cpu.cl", defines);
  defines.insert(defines.end(), {{"GROUP", plan.group},
                                 {"COUNTERS", plan.counters},
                                 {"LOADS", call.tuning().histogram_loads},
                                 {"BYTE_COPY_BITS", bytes_of(type) == 1 ? log2_of(plan.copies) : 0}});
  return call.program("ops/histogram/gpu.cl", defines);
}

Range table_of_edges(Call& call, const Bins& bins, Type type) {
  call.require_at_most("bins.count", bins.count, call.facts().max_buffer_bytes / sizeof(cl_ulong),
                       "the edges that fit a buffer");
  const std::array<double, 3> numbers{static_cast<double>(bins.count), bins.lower, bins.upper};
  const std::string key =
      traits(type).name + std::string(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
  return call.table("the bins' edges", key, [&] { return bin_edges(bins, type); });
}

std::string record(Call& call, const DeviceFacts& facts, const Range& samples, const Count& count, Type type,
                   const Bins& bins, const Binning& binning, const Range& counts) {
  const HistogramShape shape{count.bound, samples.element_bytes, binning.map.count};
  const bool cpu = facts.shape == Shape::cpu;
  const Plan plan = (cpu ? plan_cpu : plan_gpu)(shape, facts, call.tuning());
  const Program& program = histogram_program(call, plan, type, binning);
  const Pointer edges{binning.needs_edges ? table_of_edges(call, bins, type) : Range{}};

  HistogramJob job{};
  job.bins = binning.map;
  job.count = count.bound;
  job.row_stride = round_up(shape.bins, line_words) + line_words;
  job.rows = u32(plan.rows);
  job.groups = u32(plan.groups);
  job.slice_bins = u32(plan.slice_bins);
  job.copy_bits = u32(log2_of(plan.copies));
  job.finishes = !cpu && plan.groups * plan.slices == 1 && shape.bins <= 4 * plan.group ? 1 : 0;
  const Pointer device_count = bind(count.on_device, job.device_count_offset), in = bind(samples, job.samples_offset);
  const Pointer sums = bind(call.zeroed((plan.rows - 1) * job.row_stride + shape.bins, word), job.sums_offset);
  const Pointer out = bind(counts, job.counts_offset);
  call.launch(program, "count_samples", Grid::groups({plan.slices, plan.groups}, {plan.group}), job, device_count, in,
              edges, sums, out);
  if (job.finishes == 0) call.launch(program, "write_counts", Grid::items({shape.bins}), job, sums, out);
  return std::string(cpu ? "cpu/" : "gpu/") + plan.route + (binning.needs_edges ? "+edges" : "");
}

}  // namespace

Event ops::histogram(Engine& engine, const View& samples, const View& counts, const Elements& elements,
                     const Bins& given_bins, EventList waits) {
  Call call(engine, "histogram", waits);
  call.require_type(elements.type, {Type::u8, Type::i8, Type::u16, Type::i16, Type::u32, Type::i32, Type::f16,
                                    Type::bf16, Type::f32, Type::f64});
  const Count count = check_unsegmented(call, elements);
  call.require_at_most("count", count.bound, max_indexed);
  const Bins bins = check_bins(call, given_bins);
  const Range in = call.input("samples", samples, count.bound, bytes_of(elements.type));
  const Range out = call.output("counts", counts, bins.count, word);
  const std::optional<Binning> binning = count.bound != 0 ? plan_bins(bins, elements.type) : std::nullopt;

  return call.run([&](const DeviceFacts& facts) -> std::string {
    if (binning) return record(call, facts, in, count, elements.type, bins, *binning, out);
    call.fill(out, bins.count, 0);
    return "empty";
  });
}

}  // namespace clprim::detail
