#include "ops/knn/plan.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/launch_planner.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail::knn {
namespace {

constexpr std::size_t cpu_panel_rows = 16;                          // As in score_cpu.cl. A GPU's panel is a tile.
constexpr std::size_t vnni_tile_queries = 6, cpu_tile_queries = 5;  // As many as the vector registers hold.
constexpr std::size_t batch_step = 256, largest_batch = 32768;

// The largest stages of which there is room for four, beside the queries that stay. No stages if there is none.
Scoring plan_ring(std::size_t warpgroups, bool streams, const Layout& layout, const DeviceFacts& facts,
                  const Tuning& tuning) {
  const std::size_t queries = warpgroups * Scoring::warpgroup_queries, group_size = warpgroups * 128 + 32;
  const std::size_t room = facts.local_memory_bytes, staying = std::min(queries * layout.row_bytes(), room);
  const std::size_t bytes = streams ? room : std::min(room - staying, tuning.knn_ring_kib * kib);
  for (std::size_t chunks = tuning.knn_stage_chunks / 2 * 2; chunks > 0 && group_size <= facts.max_group_size;
       chunks -= 2) {
    const std::size_t stages = bytes / (chunks * chunk_bytes * (tile_rows + (streams ? queries : 0)));
    if (layout.chunks % chunks != 0 || stages < 4) continue;
    return {Scorer::wgmma, queries, Scoring::warpgroup_queries,
            group_size,    chunks,  std::min(stages, Scoring::max_stages),
            streams};
  }
  return {};
}

// As few passes over the corpus as local memory allows, each with no more warpgroups than it needs. If that would leave
// too few, the queries are streamed.
Scoring plan_wgmma(std::size_t queries, const Layout& layout, const DeviceFacts& facts, const Tuning& tuning) {
  if (!facts.has(Capability::wgmma) || tuning.knn_warpgroups == 0) return {};
  const std::size_t needed = ceil_div(queries, Scoring::warpgroup_queries);
  const auto evenly = [&](std::size_t most) { return ceil_div(needed, ceil_div(needed, most)); };
  for (std::size_t most = tuning.knn_warpgroups; most >= tuning.knn_resident_warpgroups; --most) {
    if (const Scoring ring = plan_ring(evenly(most), false, layout, facts, tuning); ring.stages != 0) return ring;
  }
  return plan_ring(evenly(tuning.knn_warpgroups), true, layout, facts, tuning);
}

// Of the matrix units only NVIDIA's, from Ampere on, multiply bits.
bool has_matrix_unit(const Layout& layout, const DeviceFacts& facts) {
  if (layout.panel_rows != tile_rows || facts.max_group_size < tile_rows) return false;
  if (layout.bits) return facts.has(Capability::mma);
  return facts.has(Capability::turing_mma) || facts.has(Capability::amd_wmma) || facts.has(Capability::intel_dpas);
}

Scoring plan_scoring(std::size_t queries, const Layout& layout, const DeviceFacts& facts, const Tuning& tuning) {
  if (facts.shape == Shape::cpu) {
    return {Scorer::cpu, queries == 1                            ? 1
                         : multiplies_whole_bytes(layout, facts) ? vnni_tile_queries
                                                                 : cpu_tile_queries};
  }
  const bool narrow = queries <= tuning.knn_narrow_queries;
  if (queries >= tuning.knn_mma_queries && has_matrix_unit(layout, facts)) {
    const Scoring ring = plan_wgmma(queries, layout, facts, tuning);
    const std::size_t tile = narrow ? 64 : tuning.knn_mma_tile;
    return ring.stages != 0 ? ring : Scoring{Scorer::mma, tile, tile, tile_rows};
  }
  // The tiled kernel loops about once for each byte of a row, which is too often for some drivers.
  const bool too_long = facts.max_loop_turns != 0 && layout.row_bytes() > facts.max_loop_turns / 4;
  if (queries < tuning.knn_tiled_queries || too_long) {
    const std::size_t tile = queries == 1 ? 1 : 4;
    // With several queries, a work-item needs two rows to repay loading them.
    return {Scorer::stream, tile, tile,
            std::min({tuning.knn_stream_group, facts.max_group_size, tile_rows / std::min<std::size_t>(tile, 2)})};
  }
  // The wide tile of 256 items takes 17 KiB.
  const std::size_t fitting = facts.local_memory_bytes < 18 * kib && !narrow ? 128 : 256;
  const std::size_t group = std::min({tuning.knn_tiled_group, facts.max_group_size, fitting});
  const std::size_t tile = narrow ? std::min<std::size_t>(32, group / 4) : group / 2;
  return {Scorer::tiled, tile, tile, group};
}

// Rows in equal spans, each short enough for a batch of `queries` where k allows one.
std::size_t plan_span(const SearchShape& shape, std::size_t block_rows, std::size_t queries, std::size_t budget,
                      const Tuning& tuning) {
  const std::size_t for_maxima = budget * 3 / 4 / std::min(shape.queries, queries);
  const std::size_t blocks = std::max(for_maxima / (sizeof(cl_int) * 5 / 4), 2 * shape.k);
  const std::size_t rows = std::max<std::size_t>(shape.rows, 1);
  const std::size_t spans = ceil_div(rows, std::min(blocks * block_rows, tuning.knn_span_rows));
  return round_up(ceil_div(rows, spans), tile_rows);
}

// Equal batches, of whole panels where a panel fits.
std::size_t plan_batch(const SearchShape& shape, const SearchPlan& plan, std::size_t budget) {
  const std::size_t fitting = budget / scratch_per_query(shape, plan.block_rows, plan.span_rows);
  const std::size_t most = std::clamp<std::size_t>(fitting, 1, largest_batch);
  if (shape.queries <= most) return shape.queries;
  const std::size_t unit = most >= batch_step ? batch_step : std::min(plan.scoring.query_panel, floor_pow2(most));
  return round_up(ceil_div(shape.queries, ceil_div(shape.queries, most / unit * unit)), unit);
}

// In bytes of memory traffic. Each batch reads the corpus again, but past `full_batch` queries that costs no time.
std::size_t cost_per_query(const SearchShape& shape, const SearchPlan& plan, std::size_t full_batch,
                           const Tuning& tuning) {
  const std::size_t row_bytes = shape.layout.row_bytes(), select = tuning.knn_select_cost, sort = tuning.knn_sort_cost;
  const std::size_t rescoring = plan.block_rows == 1 ? 0 : plan.block_rows * (row_bytes + select) + 2 * sort;
  const std::size_t scoring = shape.rows * row_bytes / std::min(plan.batch_queries, full_batch);
  const std::size_t results = ceil_div(shape.rows, plan.span_rows) * std::min(shape.k, plan.span_rows);
  return scoring + ceil_div(shape.rows, plan.block_rows) * select + results * (rescoring + sort);
}

// One group finishes a query if the candidates fit it, and if it is not left reading long after other units are idle.
Finish plan_finish(const SearchShape& shape, const SearchPlan& plan, const DeviceFacts& facts, const Tuning& tuning) {
  if (facts.shape == Shape::cpu || plan.block_rows == 1 || tuning.knn_fused_kib == 0) return {};
  if (shape.segments > Finish::max_pieces) return {};

  // With under four runs for each result, the k best runs would rule out few blocks.
  constexpr std::size_t most_runs = 512, least_run_blocks = 4;
  const std::size_t runs = std::max(tuning.knn_fused_runs, 4 * shape.k);
  const std::size_t blocks = plan.span_rows / plan.block_rows;
  const std::size_t rescored = shape.k * (plan.keeps_octets ? octet_rows : plan.block_rows);
  const bool few_queries = plan.batch_queries <= facts.compute_units;
  const std::size_t group = few_queries ? facts.max_group_size : std::min(tuning.knn_fused_group, facts.max_group_size);
  const std::size_t sorted = std::max({2 * Finish::max_k, group, std::min<std::size_t>(2 * group, 512)});
  // The query and the parents take under 5 KiB, and the whole no more than 32.
  const std::size_t room = std::min(facts.local_memory_bytes, 32 * kib) - 5 * kib - sorted * sizeof(cl_ulong);
  const std::size_t candidates = room / word;
  const std::size_t longest_run = floor_pow2(candidates / shape.k);
  const std::size_t run_blocks = std::max(least_run_blocks, std::min(ceil_pow2(ceil_div(blocks, runs)), longest_run));
  const std::size_t widest = plan.keeps_octets ? shape.k * (tile_rows / octet_rows) : rescored;
  const bool fits = shape.k <= Finish::max_k && shape.layout.chunks <= Finish::max_chunks && widest <= candidates &&
                    blocks <= most_runs * run_blocks;
  const std::size_t bytes = blocks * word + rescored * shape.layout.row_bytes();
  if (!fits || (few_queries && bytes > tuning.knn_fused_kib * kib)) return {};
  return {group, run_blocks, candidates, sorted};
}

// For a few queries, one group's reading after the scorer has ended is what counts. The maxima of octets let it start
// from whole tiles, and score again only eight rows for each result.
SearchPlan try_keeping_octets(const SearchShape& shape, const SearchPlan& usual, std::size_t budget,
                              const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t scratch = scratch_per_query(shape, octet_rows, usual.span_rows);
  const bool has_no_need = usual.block_rows == 1 || (usual.block_rows == octet_rows && usual.finish.group_size != 0);
  if (usual.scoring.scorer != Scorer::stream || has_no_need || shape.queries * scratch > budget ||
      shape.queries * tuning.knn_octet_row_bytes > shape.layout.row_bytes())
    return usual;
  SearchPlan plan = usual;
  plan.keeps_octets = true;
  plan.block_rows = tile_rows;
  plan.finish = plan_finish(shape, plan, facts, tuning);
  return plan.finish.group_size != 0 ? plan : usual;
}

}  // namespace

Layout plan_layout(std::size_t dim, bool has_terms, const DeviceFacts& facts) {
  return {round_up(ceil_div(dim, chunk_bytes), 2), facts.shape == Shape::cpu ? cpu_panel_rows : tile_rows, has_terms};
}

bool has_dot_instruction(const DeviceFacts& facts) {
  return facts.has(Capability::dp4a) || facts.has(Capability::integer_dot) || facts.has(Capability::amd_dot) ||
         facts.has(Capability::amd_mixed_dot) || facts.has(Capability::arm_dot) || facts.has(Capability::qcom_dot);
}

// Every buffer that was ever made may be alive at once, behind a held queue. So copies are rare: a new segment has room
// for later appends, and takes in old ones only when there are too many. A branch may be one of many, and gets least.
AppendPlan plan_append(const std::vector<std::size_t>& segments, std::size_t added_rows, bool branches,
                       const Layout& layout, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t old_rows = std::accumulate(segments.begin(), segments.end(), std::size_t{0});
  const std::size_t fitting = std::min(facts.max_buffer_bytes / layout.stored_bytes(), index32_limit);
  const std::size_t largest = std::max<std::size_t>(1, fitting / tile_rows) * tile_rows;
  const std::size_t small_rows = branches ? 0 : tuning.knn_small_corpus_kib * kib / layout.row_bytes();
  const std::size_t growing = std::count_if(segments.begin(), segments.end(), [&](auto n) { return n <= largest / 2; });
  const bool crowded = growing >= tuning.knn_segments * (branches ? 2 : 1);

  std::size_t tail_rows = added_rows;
  for (auto last = segments.rbegin(); last != segments.rend() && *last + tail_rows <= largest; ++last) {
    if (old_rows >= small_rows && !(crowded && (last == segments.rbegin() || *last <= tail_rows))) break;
    tail_rows += *last;
  }
  const std::size_t spare = branches ? 0 : std::max(old_rows / 32, std::min(old_rows, small_rows / 4));
  AppendPlan plan{(old_rows + added_rows - tail_rows) / tile_rows * tile_rows, {}};
  std::size_t left = old_rows + added_rows - plan.shared_rows;
  for (; left > largest; left -= largest) plan.capacities.push_back(largest);
  plan.capacities.push_back(std::min(largest, round_up(left + spare / added_rows * added_rows, tile_rows)));
  return plan;
}

std::size_t scratch_per_query(const SearchShape& shape, std::size_t block_rows, std::size_t span_rows) {
  constexpr std::size_t query_copies = 3;       // Packed, and widened to 16 bits for a CPU.
  constexpr std::size_t words_per_result = 20;  // Blocks, scores, places, four lists to merge, and top-k's sort.
  const std::size_t blocks = span_rows / block_rows, chosen = std::min(shape.k, blocks);
  const std::size_t values = blocks + (block_rows == 1 ? 0 : chosen * block_rows);
  const std::size_t results = shape.rows > span_rows ? shape.k : chosen;
  return query_copies * shape.layout.row_bytes() + sizeof(cl_int) * (values + values / 4 + results * words_per_result);
}

SearchPlan plan_search(const SearchShape& shape, const DeviceFacts& facts, const Tuning& tuning) {
  const std::size_t budget = std::min(tuning.knn_scratch_kib * kib, facts.max_buffer_bytes / 2);
  SearchPlan plan, trial{plan_scoring(shape.queries, shape.layout, facts, tuning)};
  const std::size_t full_batch = tuning.knn_full_batch * (trial.scoring.scorer == Scorer::wgmma ? 2 : 1);
  for (const std::size_t block_rows : {1, 8, 16, 32}) {
    const std::size_t asked = tuning.knn_block_rows == 0 ? block_rows : floor_pow2(tuning.knn_block_rows);
    trial.block_rows = asked < 8 ? 1 : facts.shape == Shape::cpu ? cpu_panel_rows : asked;
    for (std::size_t wanted = full_batch; wanted >= tuning.knn_full_batch / 2; wanted /= 2) {
      trial.span_rows = plan_span(shape, trial.block_rows, wanted, budget, tuning);
      trial.batch_queries = plan_batch(shape, trial, budget);
      const auto cost = [&](const SearchPlan& each) { return cost_per_query(shape, each, full_batch, tuning); };
      if (plan.span_rows == 0 || cost(trial) < cost(plan)) plan = trial;
    }
  }
  plan.scoring = plan_scoring(plan.batch_queries, shape.layout, facts, tuning);
  plan.finish = plan_finish(shape, plan, facts, tuning);
  return try_keeping_octets(shape, plan, budget, facts, tuning);
}

double scoring_work(std::size_t queries, std::size_t rows, Scorer scorer, const Layout& layout,
                    const DeviceFacts& facts) {
  const bool by_unit = scorer == Scorer::mma || scorer == Scorer::wgmma;
  const double product = by_unit ? 1.0 / 16 : has_dot_instruction(facts) && !layout.bits ? 0.25 : 1;
  return static_cast<double>(rows) * static_cast<double>(layout.row_bytes()) *
         (2 + product * static_cast<double>(queries));
}

std::size_t plan_stripes(std::size_t tiles, std::size_t groups, const DeviceFacts& facts) {
  // A group spends about one tile's time on loading its queries.
  const auto time = [&](std::size_t stripes) {
    return ceil_div(groups * stripes, facts.compute_units) * (ceil_div(tiles, stripes) + 1);
  };
  std::size_t best = 1;
  for (std::size_t stripes = 2; stripes <= std::min(tiles, facts.compute_units); ++stripes) {
    if (time(stripes) <= time(best)) best = stripes;
  }
  return best;
}

std::string route_name(const SearchShape& shape, const SearchPlan& plan, const DeviceFacts& facts) {
  constexpr std::array<const char*, 5> scorers{"plain", "stream", "tiled", "mma", "wgmma"};
  std::string name = scorers[static_cast<std::size_t>(plan.scoring.scorer)];
  if (plan.scoring.scorer == Scorer::cpu) {
    const char* const whole = shape.layout.bits ? "vpopcnt" : "vnni";
    name = "cpu/" + (multiplies_whole_bytes(shape.layout, facts) ? whole : facts.has(Capability::avx2) ? "avx2" : name);
  } else if (facts.has(Capability::ptx)) {
    name = "nvidia/" + name;
  } else {
    const bool by_dot = has_dot_instruction(facts) && !shape.layout.bits && plan.scoring.scorer != Scorer::mma;
    name = "gpu/" + name + (by_dot ? "_dot" : "");
  }
  if (plan.scoring.streams_queries) name += "_streamed";
  if (plan.block_rows > 1) name += plan.keeps_octets ? "+octets" : "+blocks";
  if (plan.finish.group_size != 0) name += "+fused";
  if (shape.rows > plan.span_rows) name += "+spans";
  return name;
}

}  // namespace clprim::detail::knn
