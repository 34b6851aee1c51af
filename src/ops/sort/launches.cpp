// Records the launches of a sort's plan.
#include <algorithm>

#include "ops/keys.hpp"
#include "ops/sort/plan.hpp"
#include "ops/sort/sort.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

using namespace sorting;

#include "ops/sort/job.h"

constexpr std::size_t word = sizeof(cl_uint);

bool can_be_read(const Range& range) {
  if (range.buffer == nullptr) return range.given();
  cl_mem parent = info<cl_mem>(clGetMemObjectInfo, range.buffer, cl_mem_info{CL_MEM_ASSOCIATED_MEMOBJECT});
  const auto flags = [](cl_mem of) { return info<cl_mem_flags>(clGetMemObjectInfo, of, cl_mem_info{CL_MEM_FLAGS}); };
  return ((flags(range.buffer) | (parent != nullptr ? flags(parent) : 0)) & CL_MEM_WRITE_ONLY) == 0;
}

// A whole array is one row.
void bind_segments(SortJob& job, const std::optional<Segmentation>& segments) {
  const Segmentation used = segments.value_or(Segmentation{{1, {}}, {}, job.count});
  job.segments = u32(used.count.bound);
  job.row_length = u32(used.row_length);
  job.offsets_offset = used.offsets.argument_offset();
  job.segment_count_offset = used.count.on_device.argument_offset();
}

SortJob job_of(const SortRequest& request) {
  const KeyOrder order = key_order(request.type, request.order);
  SortJob job{};
  job.infinity = order.infinity;
  job.flip = order.flip;
  job.count = u32(request.count.bound);
  job.device_count_offset = request.count.on_device.argument_offset();
  job.end_bit = std::min(request.end_bit, u32(8 * bytes_of(request.type)));
  job.begin_bit = std::min(request.begin_bit, job.end_bit);
  bind_segments(job, request.segments);
  return job;
}

class Launches {
 public:
  Launches(Call& call, const DeviceFacts& facts, const SortRequest& request)
      : call_(call), facts_(facts), request_(request), job_(job_of(request)), from_(request.from) {
    const std::optional<Segmentation>& segments = request.segments;
    shape_.count = shape_.longest = request.count.bound;
    shape_.key_bytes = bytes_of(request.type);
    shape_.value_bytes = request.to.values.given() ? request.to.values.element_bytes : 0;
    shape_.bits = job_.end_bit - job_.begin_bit;
    shape_.in_place = request.keys_in_place || request.values_in_place;
    shape_.segments = segments ? segments->count.bound : 0;
    if (segments && !segments->offsets.given()) shape_.longest = segments->row_length;
    adopt(plan_sort(shape_, facts, call.tuning()));
  }

  std::string record() {
    const std::string family = on_cpu() ? "cpu" : gpu_family(facts_);
    if (on_cpu() || plan_.cells != 0) carve_spares();
    switch (plan_.route) {
      case Route::one_group:
        on_cpu() ? segments({}) : launch(one_group_program(), "sort_tile", 1, request_.to);
        return family + "/one_group";
      case Route::one_launch:
      case Route::look_back:
        look_back();
        return family + (plan_.route == Route::one_launch ? "/one_launch" : "/look_back");
      case Route::two_pass:
        carve_tables(false);
        passes_by_cells(plan_.passes);
        return family + "/two_pass";
      case Route::split:
        split();
        return family + "/split";
      default:
        segments(request_.segments);
        return family + (plan_.cells == 0 ? "/short_segments" : "/segments");
    }
  }

  void build() const {
    if (plan_.route == Route::one_group) one_group_program();
    if (plan_.route == Route::look_back || plan_.route == Route::one_launch) look_back_program();
    if (plan_.route == Route::two_pass) two_pass_program();
  }

 private:
  struct Built {
    const Program& program;
    std::size_t group;
    double work;  // Of a launch.
  };

  bool on_cpu() const { return facts_.shape == Shape::cpu; }

  void adopt(const Plan& plan) {
    plan_ = plan;
    job_.digit_bits = u32(plan.digit_bits);
    job_.passes = u32(plan.passes);
    job_.cells = u32(plan.cells);
    job_.step = u32(plan.step);
  }

  Built program(std::string_view gpu_file, const Tile& tile, const Defines& more = {}) const {
    Defines defines;
    defines.reserve(12);
    defines.assign({{"KEY_BITS", 8 * shape_.key_bytes},
                    {"IS_FLOAT", job_.infinity != 0},
                    {"VALUE_BYTES", shape_.value_bytes},
                    {"RADIX_BITS", plan_.radix_bits},
                    {"SEGMENTED", on_cpu() || plan_.route == Route::segments}});
    if (on_cpu()) return {call_.program("ops/sort/cpu.cl", defines), 1, pass_work(shape_)};
    const std::size_t ahead = ceil_div(call_.tuning().sort_prefetch_bytes, tile.length() * shape_.key_bytes);
    defines.insert(defines.end(), {{"GROUP", tile.group},
                                   {"ITEMS", tile.items},
                                   {"STAGED_WORDS", tile.staged_words},
                                   {"COLUMNS", tile.columns},
                                   {"PREFETCH", ahead}});
    if (tile.registers != 0) defines.emplace_back("MOST_REGISTERS", tile.registers);
    defines.insert(defines.end(), more.begin(), more.end());
    return {call_.program(gpu_file, defines), tile.group, pass_work(shape_)};
  }

  Built one_group_program() const { return program("ops/sort/one_group.cl", plan_.short_tile); }
  Built two_pass_program() const {
    return program("ops/sort/two_pass.cl", plan_.tile, {{"ONE_LAUNCH", plan_.drawing_groups != 0}});
  }
  Built look_back_program() const {
    return program(
        "ops/sort/look_back.cl", plan_.tile,
        {{"STATES_AT_ONCE", call_.tuning().sort_states_at_once}, {"ONE_LAUNCH", plan_.route == Route::one_launch}});
  }

  // For a kernel that starts with SORT_PARAMETERS.
  template <class... Values>
  void launch(const Built& built, const char* kernel, std::size_t groups, const Pairs& to, const Values&... more) {
    launch_phases(built, kernel, groups, 1, to, more...);
  }
  template <class... Values>
  void launch_phases(const Built& built, const char* kernel, std::size_t groups, std::size_t phases, const Pairs& to,
                     const Values&... more) {
    job_.groups = u32(groups);
    const Pointer keys = bind(from_.keys, job_.keys_offset), values = bind(from_.values, job_.values_offset);
    const Pointer to_keys = bind(to.keys, job_.to_keys_offset), to_values = bind(to.values, job_.to_values_offset);
    call_.launch(built.program, kernel,
                 Grid::groups({phases * groups}, {built.group}).with_work(static_cast<double>(phases) * built.work),
                 job_, keys, values, to_keys, to_values, Pointer{request_.count.on_device}, more...);
  }

  // Passes take turns between a copy and the output. An output that cannot be read back needs a second copy.
  void carve_spares() {
    const auto copy = [&](std::size_t bytes, std::size_t passes_that_need_it) {
      return bytes != 0 && plan_.passes >= passes_that_need_it ? call_.scratch(shape_.count, bytes) : Range{};
    };
    odd_.keys = copy(shape_.key_bytes, 2);
    odd_.values = copy(shape_.value_bytes, 2);
    even_.keys = can_be_read(request_.to.keys) ? request_.to.keys : copy(shape_.key_bytes, 3);
    even_.values = can_be_read(request_.to.values) ? request_.to.values : copy(shape_.value_bytes, 3);
  }

  const Pairs& output_of(std::size_t pass) const {
    const std::size_t left = plan_.passes - 1 - pass;
    return left == 0 ? request_.to : left % 2 != 0 ? odd_ : even_;
  }

  void look_back() {
    const Built built = look_back_program();
    const Pointer states =
        bind(call_.scratch((call_.tuning().sort_states_at_once + plan_.cells) * plan_.radix(), word), job_.work_offset);
    const Range totals = call_.zeroed(ceil_pow2(plan_.passes) * plan_.radix() + 1, word);  // And a counter.
    if (plan_.route == Route::one_launch) {
      return launch_phases(built, "sort_tiles", plan_.cells, plan_.passes + 1, request_.to, states, totals, odd_.keys,
                           odd_.values, even_.keys, even_.values);
    }
    launch(built, "total_digits", plan_.stripes, {}, states, totals);
    for (job_.pass = 0; job_.pass < plan_.passes; from_ = output_of(job_.pass++)) {
      launch(built, "scatter_tiles", plan_.cells, output_of(job_.pass), states, totals);
    }
  }

  // The tables of cl/ops/sort/cells.clh. The launch for short segments clears the sums, if there is one.
  void carve_tables(bool segmented) {
    const std::size_t row = plan_.radix(), rows = plan_.cells * row;
    const std::size_t sum_rows = plan_.passes * (plan_.cells / SORT_BLOCK_CELLS);
    job_.heads_at = u32((sum_rows + (plan_.drawing_groups != 0 ? 1 : 0)) * row);  // That row ends in two counters.
    // A whole array's only tail is in the cell with no head. Segments add two words for each stripe, and for each step.
    job_.tails_at = job_.heads_at + u32(segmented ? rows : 0);
    job_.long_at = segmented ? job_.tails_at + u32(rows + 2 * plan_.stripes) : 0;
    const std::size_t long_words = segmented ? 2 * (plan_.stripes + ceil_div(shape_.count, plan_.step)) : 0;
    work_ = bind(call_.scratch(job_.tails_at + rows + long_words, word), job_.work_offset);
    if (!segmented && job_.heads_at != 0) call_.fill(work_.range, job_.heads_at, 0);
  }

  void passes_by_cells(std::size_t passes, const Range& starts = {}) {
    const Built built = two_pass_program();
    if (plan_.drawing_groups != 0) {
      return launch(built, "sort_cells", plan_.drawing_groups, request_.to, work_, odd_.keys, odd_.values, even_.keys,
                    even_.values);
    }
    for (job_.pass = 0; job_.pass < passes; from_ = output_of(job_.pass++)) {
      if (plan_.cells > 1) launch(built, "count_cells", plan_.cells, {}, work_);
      const Pairs& to = output_of(job_.pass);
      on_cpu() ? launch(built, "scatter_cells", plan_.cells, to, work_, starts)
               : launch(built, "scatter_cells", plan_.cells, to, work_);
    }
  }

  void segments(const std::optional<Segmentation>& segments) {
    if (plan_.cells != 0) carve_tables(true);
    const Pointer offsets{segments ? segments->offsets : Range{}},
        count{segments ? segments->count.on_device : Range{}};
    const auto sort_short = [&](const Tile& tile, bool merges, const auto&... spares) {
      Built built = program("ops/sort/short_segments.cl", tile, {{"MERGES", merges}});
      built.work = segments_work(shape_, plan_);
      launch(built, "sort_segments", plan_.stripes, request_.to, offsets, count, work_, spares...);
    };
    if (on_cpu()) {
      sort_short({}, false, odd_.keys, odd_.values, even_.keys, even_.values);
    } else {
      const bool all_merge = shape_.longest <= plan_.merge_tile.length() / 2;
      if (all_merge || (offsets.range.given() && plan_.cells != 0)) sort_short(plan_.merge_tile, true);
      if (!all_merge) sort_short(plan_.short_tile, false);
    }
    if (plan_.cells != 0) passes_by_cells(plan_.passes);
  }

  void split() {
    const Segmentation runs{{plan_.radix(), {}}, call_.scratch(plan_.radix() + 1, word)};
    const cl_uint begin_bit = job_.begin_bit, highest = std::max(begin_bit, job_.end_bit - job_.digit_bits);
    job_.begin_bit = highest;
    {
      const Call::ScratchScope tables(call_);
      carve_tables(false);
      passes_by_cells(1, runs.offsets);
    }
    job_.begin_bit = begin_bit;
    job_.end_bit = highest;
    bind_segments(job_, runs);
    adopt(plan_after_split(plan_, shape_, facts_, call_.tuning()));
    segments(runs);
  }

  Call& call_;
  const DeviceFacts& facts_;
  const SortRequest& request_;
  SortJob job_;
  SortShape shape_;
  Plan plan_;
  Pairs from_, odd_, even_;  // What the next pass reads, and what is written with an odd or even number of passes left.
  Pointer work_;
};

// Puts values that are too wide to travel with their keys in the order of `positions`.
void move_values(Call& call, const SortRequest& request, const Range& positions) {
  const std::size_t bytes = request.to.values.element_bytes, unit = bytes % word == 0 ? word : 1, units = bytes / unit;
  const std::size_t count = request.count.bound;
  const Range from = request.from.values.as(unit), to = request.to.values.as(unit);
  call.span(std::max(from.offset, to.offset) + count * units);
  const Program& program =
      call.program("ops/sort/wide_values.cl", {{"KEY_BITS", 32}, {"IS_FLOAT", 0}, {"VALUE_BYTES", unit}});
  const Segmentation segments = request.segments.value_or(Segmentation{});
  const auto move = [&](std::size_t width, const auto&... ends) {
    call.launch(program, "move_values", Grid::items({width, count}), job_of(request), Pointer{request.count.on_device},
                Pointer{segments.offsets}, Pointer{segments.count.on_device}, Pointer{}, cl_ulong{width}, ends...);
  };
  if (!request.values_in_place) return move(units, positions, from, cl_ulong{units}, to, cl_ulong{units});

  // In place they go through scratch, which with the positions is one copy of the pairs. So short keys take two turns.
  const std::size_t held = std::min(units, (bytes + bytes_of(request.type) - word) / unit);
  const Range moved = call.scratch(count * held, unit);
  for (std::size_t first = 0; first < units; first += held) {
    const std::size_t width = std::min(held, units - first);
    move(width, positions, to.from(first), cl_ulong{units}, moved, cl_ulong{width});
    move(width, Range{}, moved, cl_ulong{width}, to.from(first), cl_ulong{units});
  }
}

}  // namespace

void build_sort(Call& call, const DeviceFacts& facts, Type type, std::size_t value_bytes) {
  SortRequest request;
  request.type = type;
  if (value_bytes != 0) request.to.values = call.scratch(1, value_bytes);
  for (request.count.bound = 1; request.count.bound < index32_limit; request.count.bound *= 2) {
    Launches(call, facts, request).build();
  }
}

std::string record_sort(Call& call, const DeviceFacts& facts, const SortRequest& request) {
  const Call::ScratchScope scope(call);
  const Range& to = request.to.values;
  if (!to.given() || to.element_bytes <= widest_carried_value) return Launches(call, facts, request).record();

  SortRequest of_positions = request;
  of_positions.from.values = {};
  of_positions.values_in_place = false;
  const Range positions = of_positions.to.values = call.scratch(request.count.bound, word);
  const std::string route = record_sort(call, facts, of_positions);
  move_values(call, request, positions);
  return route + "+gather";
}

}  // namespace clprim::detail
