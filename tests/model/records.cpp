// The operations that choose, move, count and find records.
#include <algorithm>
#include <numeric>

#include "model/operations.hpp"
#include "model/shared.hpp"

namespace model {

using clprim::Type;
using clprim::Waits;
using clprim::Workspace;

void add_compaction(Script& script, Type type, size_t count) {
  const Count length(script, count);
  const auto percent_kept = script.one_of<size_t>({0, 1, 50, 50, 99, 100});
  std::vector<cl_uint> words(count), kept;
  for (cl_uint i = 0; i < count; ++i) {
    const size_t chance = script.below(3200);
    if (chance % 100 < percent_kept) words[i] = 1U << chance / 100 % (type == Type::u8 ? 8 : 32);
    if (words[i] != 0 && i < length.live) kept.push_back(i);
  }
  const Slot flags =
      type == Type::u8 ? script.place(std::vector<cl_uchar>(words.begin(), words.end())) : script.place(words);
  const Slot indices = script.place(count, 4), selected = script.place(1, 4);
  script.expect(selected, std::vector<cl_uint>{static_cast<cl_uint>(kept.size())});
  script.expect(indices, kept);
  script.expect_anything(indices, kept.size());
  script.add(describe("compact_indices", {count, flags.element_bytes, length.live}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.compact_indices(flags.in(all), indices.in(all), selected.in(all), length.elements(type, all),
                                         waits);
             });
}

void add_move(Script& script, bool partitions, size_t count, size_t record_bytes) {
  const Count length(script, count);
  const auto percent_kept = script.one_of<size_t>({0, 1, 50, 50, 100});
  std::vector<cl_uchar> chosen(count), kept, rejected;
  for (cl_uchar& flag : chosen) flag = script.below(100) < percent_kept ? 0x80 : 0;
  const Slot flags = script.place(chosen), records = script.any_bits(count, record_bytes);
  const Slot output = script.place(count, record_bytes), selected = script.place(1, 4);
  const std::vector<cl_uchar> bytes = script.load<cl_uchar>(records);
  for (size_t i = 0; i < length.live * record_bytes; ++i)
    (chosen[i / record_bytes] != 0 ? kept : rejected).push_back(bytes[i]);
  script.expect(selected, std::vector<cl_uint>{static_cast<cl_uint>(kept.size() / record_bytes)});
  if (partitions) kept.insert(kept.end(), rejected.begin(), rejected.end());
  script.expect(output, kept);
  script.add(describe(partitions ? "partition" : "compact", {count, record_bytes, length.live}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return (ws.*(partitions ? &Workspace::partition : &Workspace::compact))(
                   records.in(all), flags.in(all), output.in(all), selected.in(all), length.elements(Type::u8, all),
                   record_bytes, waits);
             });
}

void add_find_runs(Script& script, size_t count) {
  const Count length(script, count);
  const size_t usual_run = script.up_to(10000);
  std::vector<cl_uint> values(count), heads, starts;
  for (cl_uint i = 0; i < count; ++i) {
    values[i] = i != 0 && !script.one_in(usual_run) ? values[i - 1] : static_cast<cl_uint>(script.below(1000));
    if (i >= length.live || (i != 0 && values[i] == values[i - 1])) continue;
    heads.push_back(values[i]);
    starts.push_back(i);
  }
  starts.push_back(static_cast<cl_uint>(length.live));
  const Slot keys = script.place(values), unique = script.place(count, 4), offsets = script.place(count + 1, 4),
             runs = script.place(1, 4);
  script.expect(unique, heads);
  script.expect(offsets, starts);
  script.expect(runs, std::vector<cl_uint>{static_cast<cl_uint>(heads.size())});
  script.add(describe("find_runs", {count, length.live}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.find_runs(keys.in(all), unique.in(all), offsets.in(all), runs.in(all),
                                   length.elements(Type::u32, all), waits);
             });
}

void add_scatter(Script& script, size_t count, size_t record_bytes) {
  const size_t room = script.below(2 * count + 1), turn = script.below(count + 1);
  const Slot records = script.any_bits(count, record_bytes), output = script.place(room, record_bytes);
  const std::vector<cl_uchar> bytes = script.load<cl_uchar>(records);
  std::vector<cl_uchar> placed = script.load<cl_uchar>(output);
  std::vector<cl_uint> places(count);
  for (size_t i = 0; i < count; ++i) {
    places[i] = static_cast<cl_uint>((count - i + turn) % count);
    if (places[i] < room) std::memcpy(&placed[places[i] * record_bytes], &bytes[i * record_bytes], record_bytes);
  }
  const Slot indices = script.place(places);
  script.expect(output, placed);
  script.add(describe("scatter", {count, room, record_bytes}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.scatter(records.in(all), indices.in(all), output.in(all), {count, room, record_bytes}, waits);
             });
}

void add_histogram(Script& script, size_t count, size_t bins, bool whole_bounds) {
  const Count length(script, count);
  const Slot samples = script.any_bits(count, 4), counts = script.place(bins, 4);
  const std::vector<cl_uint> values = script.load<cl_uint>(samples);
  std::vector<cl_uint> expected(bins);
  for (size_t i = 0; i < length.live; ++i) ++expected[(2 * cl_ulong{values[i]} + (whole_bounds ? 0 : 1)) * bins >> 33];
  script.expect(counts, expected);
  const double lower = whole_bounds ? 0 : -0.5;
  script.add(describe("histogram", {count, bins, length.live}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.histogram(samples.in(all), counts.in(all), length.elements(Type::u32, all),
                                   {bins, lower, lower + 0x1p32}, waits);
             });
}

void add_search_sorted(Script& script, size_t count, size_t query_count) {
  const Count length(script, count);
  std::vector<cl_uint> keys(count);
  for (cl_uint& key : keys) key = static_cast<cl_uint>(script.below(size_t{1} << 32));
  std::sort(keys.begin(), keys.end());
  const Slot sorted = script.place(keys), queries = script.any_bits(query_count, 4),
             positions = script.place(query_count, 4);
  keys.resize(length.live);
  std::vector<cl_uint> found = script.load<cl_uint>(queries);
  for (cl_uint& each : found)
    each = static_cast<cl_uint>(std::lower_bound(keys.begin(), keys.end(), each) - keys.begin());
  script.expect(positions, found);
  script.add(describe("search_sorted", {count, query_count, length.live}),
             [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
               return ws.search_sorted(sorted.in(all), queries.in(all), positions.in(all),
                                       length.elements(Type::u32, all), {query_count}, waits);
             });
}

void add_gather(Script& script, size_t count, size_t record_bytes) {
  const Count length(script, count);
  const Slot records = script.any_bits(script.up_to(count + 1), record_bytes);
  std::vector<cl_uint> chosen(count);
  for (cl_uint& index : chosen) index = static_cast<cl_uint>(script.below(records.count + 1));
  const Slot indices = script.place(chosen), output = script.place(count, record_bytes);

  std::vector<cl_uchar> source = script.load<cl_uchar>(records), gathered(length.live * record_bytes);
  source.resize(source.size() + record_bytes);  // The index one past the end gives zeros.
  for (size_t i = 0; i < length.live; ++i) {
    std::memcpy(&gathered[i * record_bytes], &source[chosen[i] * record_bytes], record_bytes);
  }
  script.expect(output, gathered);
  script.add(describe("gather", {count, record_bytes}), [=](Workspace& ws, const cl::Buffer& all, const Waits& waits) {
    return ws.gather(records.in(all), indices.in(all), output.in(all),
                     {count, records.count, record_bytes, length.slot.in(all)}, waits);
  });
}

}  // namespace model
