#include "ops/top_k/launches.hpp"

#include <algorithm>
#include <utility>

#include "ops/keys.hpp"
#include "ops/sort/sort.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace top_k {
namespace {

constexpr const char* short_rows_file = "ops/top_k/short_rows.cl";
constexpr const char* select_file = "ops/top_k/select.cl";
constexpr const char* summarize_file = "ops/top_k/summarize.cl";
constexpr const char* filter_file = "ops/top_k/filter.cl";
constexpr const char* merge_file = "ops/top_k/merge.cl";
constexpr const char* threshold_file = "ops/top_k/threshold.cl";

#include "ops/top_k/job.h"

Define width(Type type) { return {"KEY_BITS", 8 * bytes_of(type)}; }

Program& stream_program(Call& call, Type type) { return call.program("ops/top_k/cpu.cl", {width(type)}); }

Program& group_program(Call& call, std::string_view file, Type type, const GroupShape& group) {
  Defines defines{width(type), {"GROUP", group.size}, {"ITEMS", group.items}, {"TILE_LOADS", group.tile_loads}};
  if (file == merge_file) defines.emplace_back("WAYS", call.tuning().top_k_merge_ways);
  return call.program(file, defines);
}

// Everything but the offsets and the rows, which change with the batch.
TopKJob make_job(const Plan& plan, const TopK& shape) {
  const KeyOrder order = key_order(shape.type, shape.order);
  TopKJob job{};
  job.row_stride = shape.row_stride != 0 ? shape.row_stride : shape.columns;
  job.columns = u32(shape.columns);
  job.k = u32(shape.k);
  job.infinity = order.infinity;
  job.flip = order.flip;
  job.padding = order.last;

  const Pyramid& pyramid = plan.pyramid;
  job.pyramid_stride = u32(pyramid.stride);
  job.levels = u32(pyramid.levels);
  for (std::size_t level = 1; level <= pyramid.levels; ++level) job.shifts |= u32(pyramid.shifts[level] << 8 * level);
  job.second_start = u32(pyramid.starts[2]);
  job.third_start = u32(pyramid.starts[3]);

  job.row_bits = u32(plan.row_bits);
  job.most = u32(plan.most);
  job.tiles = plan.builder == Builder::own_launch ? 0 : u32(pyramid.tiles);
  job.groups = u32(plan.groups_per_row);
  job.crowded = u32(plan.crowded);
  job.chunks = u32(plan.chunks);
  job.chunk_length = plan.chunk_length;
  job.kept = u32(plan.places);
  return job;
}

// The launches for one batch of rows.
class Batch {
 public:
  Batch(Call& call, const DeviceFacts& facts, const Plan& plan, const TopKRanges& ranges, const TopK& shape,
        std::size_t first_row)
      : call_(call), facts_(facts), scope_(call), plan_(plan), shape_(shape), job_(make_job(plan, shape)) {
    job_.rows = rows_ = std::min(plan.batch_rows, shape.rows - first_row);
    input_ = bind(ranges.input.from(first_row * job_.row_stride), job_.input_offset);
    lengths_ = bind(ranges.lengths.from(first_row), job_.lengths_offset);
    values_ = bind(ranges.values.from(first_row * shape.k), job_.values_offset);
    indices_ = bind(ranges.indices.from(first_row * shape.k), job_.indices_offset);
    const std::size_t ranks = rows_ * plan.pyramid.stride;
    pyramids_ = bind(ranks != 0 ? call.scratch(ranks, bytes_of(shape.type)) : Range{}, job_.pyramids_offset);
    arrivals_ = bind(plan.groups_per_row > 1 ? call.zeroed(rows_, sizeof(cl_uint)) : Range{}, job_.arrivals_offset);
  }

  void record() {
    if (plan_.builder == Builder::own_launch) summarize();
    switch (plan_.method) {
      case Method::stream:
        return stream();
      case Method::short_rows:
        return short_rows();
      case Method::select:
        return select();
      case Method::merge:
        return merge({});
      case Method::filter_merge:
        return merge(filter());
      case Method::threshold:
      case Method::sort:
        return sort(keep());
    }
  }

 private:
  // For a kernel that starts with ROW_PARAMETERS.
  template <class... Rest>
  void launch(const Program& built, const char* kernel, const Grid& grid, const Rest&... rest) {
    call_.launch(built, kernel, grid, job_, input_, lengths_, rest...);
  }

  Program& program(const char* file, const GroupShape& group) { return group_program(call_, file, shape_.type, group); }
  Range entries(std::size_t count) { return call_.scratch(count, entry_bytes(shape_.type)); }

  void stream() {
    const StreamPlan& plan = plan_.stream;
    const Program& streaming = stream_program(call_, shape_.type);
    const Range lists = entries(plan.workers * plan.parts * 2 * plan.list_stride);
    const std::size_t best_count = rows_ * plan.parts * shape_.k;
    const Range bests = plan.parts > 1 ? entries(best_count) : Range{};
    launch(streaming, "select_parts", Grid::tasks({plan.parts, plan.workers}), values_, indices_,
           cl_ulong{plan.rows_each}, u32(plan.parts), u32(plan.part_length), cl_ulong{plan.capacity}, lists,
           cl_ulong{plan.list_stride}, bests);
    if (plan.parts == 1) return;
    launch(streaming, "join_parts", Grid::tasks({rows_}), values_, indices_, u32(plan.parts), bests,
           entries(best_count));
  }

  void short_rows() {
    const std::size_t group = plan_.group.size;
    launch(program(short_rows_file, plan_.group), "select_short_rows",
           Grid::groups({ceil_div(rows_, group >> plan_.row_bits)}, {group}), values_, indices_);
  }

  void summarize() {
    const GroupShape& group = plan_.pyramid.group;
    launch(program(summarize_file, group), "summarize", Grid::groups({plan_.pyramid.tiles, rows_}, {group.size}),
           pyramids_);
  }

  void select() {
    launch(program(select_file, plan_.group), "select_rows",
           Grid::groups({rows_, plan_.groups_per_row}, {plan_.group.size}), values_, indices_, pyramids_, arrivals_);
  }

  Range filter() {
    const Range lists = call_.scratch(rows_ * 2 * plan_.places, sizeof(cl_uint));
    launch(program(filter_file, plan_.filter), "filter_rows", Grid::groups({rows_}, {plan_.filter.size}), pyramids_,
           lists, u32(plan_.places));
    return lists;
  }

  void merge(const Range& lists) {
    const Program& merging = program(merge_file, plan_.group);
    const std::size_t places = plan_.places, ways = call_.tuning().top_k_merge_ways;
    Range sorted = entries(rows_ * places), spare = entries(rows_ * places);
    launch(merging, "sort_runs", Grid::groups({plan_.chunks, rows_}, {plan_.group.size}), lists, sorted);
    for (std::size_t spacing = plan_.chunk_length;; spacing *= ways) {
      const Extent count{ceil_div(std::min(spacing, shape_.k), min_gpu_group), ceil_div(places, spacing), rows_};
      launch(merging, "merge_runs", Grid::groups(count, {min_gpu_group}), values_, indices_, sorted,
             count.y <= ways ? Range{} : spare, u32(spacing));
      if (count.y <= ways) return;
      std::swap(sorted, spare);
    }
  }

  // Each row's keys within its threshold, if it has one, and their columns.
  Pairs keep() {
    const Program& keeping = program(threshold_file, plan_.group);
    const Grid chunks = Grid::groups({plan_.chunks, rows_}, {plan_.group.size});
    Range histograms, totals;
    if (plan_.method != Method::sort) {
      const std::size_t passes = digit_passes(shape_.type), words = rows_ * passes << digit_bits;
      histograms = call_.scratch(words, sizeof(cl_uint));
      totals = call_.scratch(rows_ * plan_.chunks, sizeof(cl_uint2));
      call_.fill(histograms, words, 0);
      for (cl_uint pass = 0; pass < passes; ++pass) launch(keeping, "count_digits", chunks, histograms, pass);
      launch(keeping, "count_kept", chunks, histograms, totals);
    }
    const std::size_t count = rows_ * plan_.places;
    const Pairs kept{call_.scratch(count, bytes_of(shape_.type)), call_.scratch(count, sizeof(cl_uint))};
    launch(keeping, "list_kept", chunks, histograms, totals, kept.keys, kept.values);
    return kept;
  }

  void sort(const Pairs& kept) {
    constexpr std::array<Type, 4> unsigned_types{Type::u8, Type::u16, Type::u32, Type::u64};
    SortRequest request;
    request.type = unsigned_types[log2_of(bytes_of(shape_.type))];
    request.count = {rows_ * plan_.places, {}};
    if (rows_ > 1) request.segments = {{rows_, {}}, {}, plan_.places};
    request.from = request.to = kept;
    request.keys_in_place = request.values_in_place = true;
    record_sort(call_, facts_, request);
    const std::size_t group = plan_.group.size;
    launch(program(threshold_file, plan_.group), "write_sorted",
           Grid::groups({ceil_div(shape_.k, group), rows_}, {group}), values_, indices_, kept.values);
  }

  Call& call_;
  const DeviceFacts& facts_;
  Call::ScratchScope scope_;
  const Plan& plan_;
  const TopK& shape_;
  TopKJob job_;
  std::size_t rows_ = 0;
  Pointer input_, lengths_, values_, indices_, pyramids_, arrivals_;
};

}  // namespace

void record_plan(Call& call, const DeviceFacts& facts, const Plan& plan, const TopKRanges& ranges, const TopK& shape) {
  for (std::size_t row = 0; row < shape.rows; row += plan.batch_rows) {
    Batch(call, facts, plan, ranges, shape, row).record();
  }
}

}  // namespace top_k

void build_top_k(Call& call, const DeviceFacts& facts, Type type) {
  if (facts.shape == Shape::cpu) {
    top_k::stream_program(call, type);
    return;
  }
  using namespace top_k;
  if (bytes_of(type) == 8) {
    group_program(call, threshold_file, type, threshold_group(facts, call.tuning()));
    build_sort(call, facts, Type::u64, sizeof(cl_uint));
    return;
  }
  for (const GroupShape& group : select_groups(facts, call.tuning())) group_program(call, select_file, type, group);
  for (const char* file : {short_rows_file, summarize_file})
    group_program(call, file, type, plain_group(facts, call.tuning()));
  group_program(call, merge_file, type, select_groups(facts, call.tuning()).back());
  group_program(call, filter_file, type, filter_group(facts, call.tuning()));
}

}  // namespace clprim::detail
