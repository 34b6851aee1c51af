#include "top_k/launches.hpp"

#include <algorithm>
#include <utility>

namespace clprim::detail {
namespace top_k {
namespace {

cl_uint u32(std::size_t value) { return static_cast<cl_uint>(value); }

cl_uint4 u32x4(const std::array<cl_uint, 4>& values) {
  cl_uint4 vector;
  std::copy(values.begin(), values.end(), vector.s);
  return vector;
}

Define width(Type type) { return {"ELEMENT_BITS", 8 * bytes_of(type)}; }

Program& stream_program(Call& call, Type type) { return call.program("top_k/stream.cl", {width(type)}); }

Program& teams_program(Call& call, Type type, const GroupShape& group) {
  return call.program("top_k/teams.cl", {width(type), {"GROUP", group.size}, {"ITEMS", group.items}});
}

Program& select_program(Call& call, Type type, const GroupShape& group) {
  return call.program("top_k/select.cl",
                      {width(type), {"GROUP", group.size}, {"ITEMS", group.items}, {"TILE_LOADS", group.tile_loads}});
}

Program& summarize_program(Call& call, Type type, const GroupShape& group) {
  return call.program("top_k/summarize.cl", {width(type), {"GROUP", group.size}, {"TILE_LOADS", group.tile_loads}});
}

Program& merge_program(Call& call, Type type, const GroupShape& group) {
  return call.program(
      "top_k/merge.cl",
      {width(type), {"GROUP", group.size}, {"TILE_LOADS", group.tile_loads}, {"RUN", merge_run}, {"STEP", merge_step}});
}

// How the kernels rank a type, and the bits of its two ends.
struct TypeOrder {
  bool is_float;
  cl_uint sign_flip, all_bits, lowest, highest;
};

TypeOrder type_order(Type type) {
  switch (type) {
    case Type::f32:
      return {true, 0, 0xFFFFFFFF, 0xFF800000, 0x7F800000};
    case Type::f16:
      return {true, 0, 0xFFFF, 0xFC00, 0x7C00};
    case Type::i32:
      return {false, 0x80000000, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF};
    default:
      return {false, 0, 0xFFFFFFFF, 0, 0xFFFFFFFF};
  }
}

// The launches for one batch of rows.
class Batch {
 public:
  Batch(Call& call, const DeviceFacts& facts, const Plan& plan, const TopKRanges& ranges, const TopK& shape,
        std::size_t first_row)
      : call_(call),
        facts_(facts),
        plan_(plan),
        shape_(shape),
        order_(type_order(shape.type)),
        rows_(std::min(plan.batch_rows, shape.rows - first_row)),
        row_stride_(shape.row_stride != 0 ? shape.row_stride : shape.columns),
        ranges_{ranges.input.from(first_row * row_stride_), ranges.lengths.from(first_row),
                ranges.values.from(first_row * shape.k), ranges.indices.from(first_row * shape.k)} {}

  void record() {
    const Call::ScratchScope scope(call_);
    if (plan_.method == Method::stream) return stream();
    if (plan_.method == Method::teams) return teams();
    if (plan_.builder != Builder::none) pyramids_ = call_.scratch(rows_ * plan_.pyramid.stride, bytes_of(shape_.type));
    if (plan_.builder == Builder::own_launch) summarize();
    return plan_.method == Method::select ? select() : merge();
  }

 private:
  // The kernels' parameter lists start with ROW_PARAMETERS, then have PYRAMID_PARAMETERS or not.
  template <class... Rest>
  void launch_on_rows(const Program& program, const char* kernel, const Grid& grid, const Rest&... rest) {
    const cl_uint flip = order_.sign_flip ^ (shape_.order == Order::largest ? order_.all_bits : 0);
    call_.launch(program, kernel, grid, ranges_.input, ranges_.lengths, cl_ulong{row_stride_}, u32(shape_.columns),
                 cl_uint{order_.is_float}, flip, rest...);
  }

  template <class... Rest>
  void launch_on_pyramids(const Program& program, const char* kernel, const Grid& grid, const Rest&... rest) {
    const Pyramid& pyramid = plan_.pyramid;
    launch_on_rows(program, kernel, grid, pyramids_, u32(pyramid.stride), u32(pyramid.levels), u32x4(pyramid.shifts),
                   u32x4(pyramid.starts), rest...);
  }

  cl_uint padding() const { return shape_.order == Order::largest ? order_.lowest : order_.highest; }
  Range entries(std::size_t count) { return call_.scratch(count, sizeof(cl_ulong)); }

  void stream() {
    const StreamPlan& plan = plan_.stream;
    const Program& program = stream_program(call_, shape_.type);
    const Range lists = entries(plan.workers * plan.parts * 2 * plan.list_stride);
    const std::size_t best_count = rows_ * plan.parts * shape_.k;
    const Range bests = plan.parts > 1 ? entries(best_count) : Range{};
    launch_on_rows(program, "select_parts", Grid::tasks({plan.parts, plan.workers}), ranges_.values, ranges_.indices,
                   u32(shape_.k), padding(), cl_ulong{rows_}, cl_ulong{plan.rows_each}, u32(plan.parts),
                   u32(plan.part_length), cl_ulong{plan.capacity}, lists, cl_ulong{plan.list_stride}, bests);
    if (plan.parts == 1) return;
    launch_on_rows(program, "join_parts", Grid::tasks({rows_}), ranges_.values, ranges_.indices, u32(shape_.k),
                   padding(), u32(plan.parts), bests, entries(best_count));
  }

  void teams() {
    const std::size_t group = plan_.group.size;
    launch_on_rows(teams_program(call_, shape_.type, plan_.group), "select_in_teams",
                   Grid::groups({ceil_div(rows_, group >> plan_.team_bits)}, {group}), ranges_.values, ranges_.indices,
                   u32(shape_.k), padding(), cl_ulong{rows_}, u32(plan_.team_bits));
  }

  void summarize() {
    const GroupShape group = plain_group(facts_);
    launch_on_pyramids(summarize_program(call_, shape_.type, group), "summarize",
                       Grid::groups({plan_.pyramid.tiles, rows_}, {group.size}));
  }

  void select() {
    const std::size_t groups = plan_.groups_per_row;
    const std::size_t tiles = plan_.builder == Builder::own_launch ? 0 : plan_.pyramid.tiles;
    launch_on_pyramids(select_program(call_, shape_.type, plan_.group), "select_rows",
                       Grid::groups({rows_, groups}, {plan_.group.size}), ranges_.values, ranges_.indices,
                       u32(shape_.k), padding(), u32(plan_.most), u32(tiles), u32(groups),
                       groups > 1 ? call_.zeroed(rows_, sizeof(cl_uint)) : Range{});
  }

  void merge() {
    const Program& program = merge_program(call_, shape_.type, plan_.group);
    const std::size_t group = plan_.group.size, k = shape_.k;
    const cl_ulong stride = plan_.runs_stride;
    Range sorted = entries(rows_ * stride), spare = entries(rows_ * stride);
    for (std::size_t level = plan_.pyramid.levels + 1; level-- != 0;) {
      const std::size_t places = merge_places(plan_, shape_, level);
      launch_on_pyramids(program, "sort_runs", Grid::groups({places / merge_run, rows_}, {group}), u32(level),
                         level == plan_.pyramid.levels ? Range{} : sorted, u32(k), spare, stride);
      std::swap(sorted, spare);
      for (std::size_t spacing = merge_run; spacing < places; spacing *= 2) {
        const Extent count{ceil_div(std::min(2 * spacing, k), group * merge_step), ceil_div(places, 2 * spacing),
                           rows_};
        call_.launch(program, "merge_runs", Grid::groups(count, {group}), sorted, spare, stride, cl_ulong{places},
                     cl_ulong{spacing}, u32(k));
        std::swap(sorted, spare);
      }
    }
    launch_on_rows(program, "write_run", Grid::groups({ceil_div(k, group), rows_}, {group}), ranges_.values,
                   ranges_.indices, u32(k), padding(), sorted, stride);
  }

  Call& call_;
  const DeviceFacts& facts_;
  const Plan& plan_;
  const TopK& shape_;
  TypeOrder order_;
  std::size_t rows_, row_stride_;
  TopKRanges ranges_;
  Range pyramids_;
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
  for (const top_k::GroupShape& group : top_k::select_groups(facts)) top_k::select_program(call, type, group);
  top_k::teams_program(call, type, top_k::plain_group(facts));
  top_k::summarize_program(call, type, top_k::plain_group(facts));
  top_k::merge_program(call, type, top_k::plain_group(facts));
}

}  // namespace clprim::detail
