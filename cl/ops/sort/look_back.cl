// A radix sort that reads the keys once for all digits' totals, and then once a digit, as Adinets and Merrill's
// Onesweep does. A tile learns from the tiles before it how many keys of each digit they hold. It waits for them, so
// this needs ORDERED_GROUPS.
//
// Counts add up in any order, and a tile has RADIX of them. So each item follows its own digit's chain of one-word
// states: the tree of grid/look_back.clh would take four times the scratch, and a group's reduction for every digit.
#include "ops/sort/histogram.clh"
#include "ops/sort/phases.clh"
#include "ops/sort/tile.clh"

// A state holds a tile's own count, or where the next tile's keys of that digit go. Every pass writes every state, so
// one bit tells this pass's from the last one's. STATES_AT_ONCE rows before the first tile's are read, and never used.
#define EVEN_PASS (1U << 31)
#define INCLUSIVE (1U << 30)

INLINE uint stamp_of(uint pass) { return pass % 2 == 0 ? EVEN_PASS : 0; }

// The totals have a row for each digit, and a column for each pass, up to a power of two.
INLINE uint columns_of(SortJob job) { return 1U << (32 - clz(job.passes - 1)); }

// The `group`th of job.groups totals its share of the keys, and clears their states. `totals` starts as zeros.
INLINE void total_share(uint group, uint count, const global element_t* keys, SortJob job, global uint* states,
                        global uint* totals, local uint* histogram) {
  const uint tiles = (count + TILE - 1) / TILE, share = (tiles + job.groups - 1) / job.groups;
  const uint first = min(group * share, tiles), end = min(first + share, tiles);
  const uint passes = columns_of(job);
  for (uint i = first * RADIX + local_index(); i < end * RADIX; i += GROUP) states[i] = 0;

  count_span(job, passes, keys, span_of(min(first * TILE, count), min(end * TILE, count)), histogram);
  for (uint i = local_index(); i < passes * RADIX; i += GROUP) {
    const uint pass = i & (passes - 1), digit = i >> (31 - clz(passes));
    if (pass < job.passes) atomic_add(totals + i, counted(histogram, digit, pass, passes));
  }
}

// Adds up the states before `state`, back to an inclusive one. Dozens of tiles are under way at once, so it reads
// several states at a time.
INLINE uint look_back(const volatile global uint* state, uint stamp) {
  uint before = 0, spins = 0;
  bool done = false;
  while (!done) {
    uint words[STATES_AT_ONCE], taken = 0;
    UNROLLED(i, STATES_AT_ONCE) words[i] = *(state - (i + 1) * RADIX) ^ stamp;
    bool goes_on = true;
    UNROLLED(i, STATES_AT_ONCE) {
      goes_on &= words[i] < EVEN_PASS;
      if (goes_on) before += words[i], ++taken;
      goes_on &= words[i] < INCLUSIVE;
    }
    state -= taken * RADIX;
    done = before >= INCLUSIVE;
    count_spin(&spins);
  }
  return before - INCLUSIVE;
}

INLINE void scatter_tile(uint tile, uint pass, uint count, Arrays arrays, SortJob job, global uint* states,
                         global uint* totals, local uint* staging, local uint* shifts, local uint* scratch) {
  const uint first = tile * TILE, length = min(count - first, (uint)TILE), stamp = stamp_of(pass);
  const Digit digit = digit_of_pass(job, pass);
  const bool has_digit = local_index() < RADIX;
  volatile global uint* state = states + tile * RADIX + local_index();

  key_t own_keys[ITEMS];
  value_t own_values[ITEMS];
  uint ranks[ITEMS];
  load_keys(own_keys, arrays, first, length);
  if (!ONE_LAUNCH) {
    const uint ahead = min(first + PREFETCH * TILE, count);
    prefetch_values(arrays, first, length);
    prefetch_keys(arrays, ahead, min(count - ahead, (uint)TILE));
  }

  // The first tile turns the totals into each digit's first place, and leaves zeros for the next call.
  uint place = 0, all;
  if (tile == 0) {
    global uint* total = totals + local_index() * columns_of(job) + pass;
    if (has_digit) place = *total, *total = 0;
    place = group_scan_sum(place, scratch, &all);
  }

  UNROLLED(i, ITEMS) ranks[i] = digit_in(own_keys[i], digit);
  const uint total = count_digits(ranks, length, staging);
  if (has_digit) *state = stamp | (tile == 0 ? INCLUSIVE + place : 0) + total;
  const uint first_rank = rank_digits(ranks, length, total, staging, scratch);
  local_barrier();

  stage_keys(own_keys, ranks, length, staging);
  load_values(own_values, arrays, first, length);
  if (has_digit) {
    if (tile != 0) place = look_back(state, stamp);
    *state = stamp | INCLUSIVE + place + total;
    shifts[local_index()] = place - first_rank;
  }
  if (VALUE_BYTES != 0) stage_values(own_values, ranks, length, staging);
  local_barrier();
  write_tile(length, arrays, digit, shifts, count - 1, staging);
}

#define FIRST_STATE (work + job.work_offset + STATES_AT_ONCE * RADIX)

#if ONE_LAUNCH

// A short array's launches would take longer to enqueue than to run. So they are phases of one, each of job.groups
// work-groups. The count of those that are done follows the totals, and the last clears it.
TILE_KERNEL sort_tiles(SORT_PARAMETERS, global uint* work, RANGE(uint, totals), SPARE_PARAMETERS) {
  DECLARE_STAGING(staging);
  local uint shifts[RADIX], scratch[GROUP_SCRATCH];
  const uint count = KEY_COUNT(), tile = (uint)group_index(0) % job.groups, phase = (uint)group_index(0) / job.groups;
  const Spares spares = OPEN_SPARES();
  SEEK(totals);
  global uint* done = totals + RADIX * columns_of(job);
  if (local_index() == 0 && phase != 0) await_parts(done, phase * job.groups);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (phase == 0) {
    total_share(tile, count, keys + job.keys_offset, job, FIRST_STATE, totals, staging);
  } else if (tile * TILE < count) {
    const Arrays arrays = arrays_of_pass(phase - 1, job, OPEN_ARRAYS(), spares);
    scatter_tile(tile, phase - 1, count, arrays, job, FIRST_STATE, totals, staging, shifts, scratch);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (local_index() == 0 && count_in(done, 1) == (job.passes + 1) * job.groups) *done = 0;
}

#else

KERNEL(GROUP) total_digits(SORT_PARAMETERS, global uint* work, RANGE(uint, totals)) {
  local uint histogram[RADIX * COLUMNS];
  total_share((uint)group_index(0), KEY_COUNT(), keys + job.keys_offset, job, FIRST_STATE, START(totals), histogram);
}

TILE_KERNEL scatter_tiles(SORT_PARAMETERS, global uint* work, RANGE(uint, totals)) {
  DECLARE_STAGING(staging);
  local uint shifts[RADIX], scratch[GROUP_SCRATCH];
  const uint count = KEY_COUNT(), tile = (uint)group_index(0);
  if (tile * TILE >= count) return;
  scatter_tile(tile, job.pass, count, OPEN_ARRAYS(), job, FIRST_STATE, START(totals), staging, shifts, scratch);
}

#endif
